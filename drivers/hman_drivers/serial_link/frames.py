"""The serial link's bytes: a type, fixed little-endian fields and a CRC-32, in a COBS frame."""

import struct
import zlib

from cobs import cobs
from msgspec.structs import astuple

from hman_drivers.link.messages import (
    VERSION,
    Hello,
    Message,
    MotorsStopped,
    MotorStatus,
    Release,
    Setpoint,
    StateReport,
    StopMotors,
    Welcome,
)

LONGEST_FRAME = 64
"""The most bytes between two zeros."""

LAYOUTS: dict[type[Message], tuple[int, struct.Struct]] = {
    Hello: (0x01, struct.Struct("<BII3f")),
    Release: (0x02, struct.Struct("<II")),
    Setpoint: (0x03, struct.Struct("<4I9f")),
    StopMotors: (0x04, struct.Struct("<I")),
    Welcome: (0x81, struct.Struct("<BII3f3?")),
    StateReport: (0x82, struct.Struct("<5IfB6fB")),
    MotorsStopped: (0x84, struct.Struct("<I")),
}
KINDS = {code: (kind, layout) for kind, (code, layout) in LAYOUTS.items()}


def frame_size(kind: type[Message]) -> int:
    """Return the bytes on the wire: the fields, a type, a CRC, the COBS code and two zeros."""
    return LAYOUTS[kind][1].size + 8


def encode(message: Message) -> bytes:
    """Return a message's frame. The leading zero ends whatever noise came before it."""
    code, layout = LAYOUTS[type(message)]
    fields = list(astuple(message))
    if isinstance(message, Setpoint | StateReport):
        fields[message.__struct_fields__.index("t")] = round(message.t * 1e6) % 2**32
    body = bytes([code]) + layout.pack(*fields)
    return b"\0%b\0" % cobs.encode(body + zlib.crc32(body).to_bytes(4, "little"))


def decode(frame: bytes) -> Message | None:
    """Return the message in the bytes between two zeros, or None if they hold none."""
    if not 7 <= len(frame) <= LONGEST_FRAME:
        return None
    try:
        packet = cobs.decode(frame)
    except cobs.DecodeError:
        return None
    if zlib.crc32(packet[:-4]) != int.from_bytes(packet[-4:], "little") or packet[0] not in KINDS:
        return None
    kind, layout = KINDS[packet[0]]
    if kind is Welcome and packet[1] != VERSION:
        return Welcome(packet[1])
    if kind is Hello and packet[1] != VERSION:
        return Hello(packet[1], 0, 0, 0.0)
    if len(packet) != layout.size + 5:
        return None
    fields = list(layout.unpack_from(packet, 1))
    if kind is Setpoint:
        fields[3] /= 1e6
    elif kind is StateReport:
        if fields[6] > MotorStatus.STOPPED:
            return None
        fields[4] /= 1e6
    return kind(*fields)


class FrameReader:
    """A parser that finds the messages in a byte stream, however it is split or corrupted."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[Message]:
        """Return the messages that `data` completes."""
        *frames, rest = (self._unfinished + data).split(b"\0")
        self._unfinished = rest[: LONGEST_FRAME + 1]
        return [message for frame in frames if frame and (message := decode(frame)) is not None]
