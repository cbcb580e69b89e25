"""The TCP link to the firmware: whole packets out, replies matched to requests, and homing."""

import math
import select
import socket
import sys
import time
from collections import deque
from contextlib import suppress
from typing import NamedTuple, NoReturn

from hman_drivers.errors import LinkError, ProtocolError, RobotError
from hman_drivers.imperial import protocol
from hman_drivers.imperial.protocol import ENTER_CURRENT_MODE, TICK, ZERO_DRIVE, FirmwareRequest

CONNECT_TIMEOUT = 2.0
"""Seconds to wait for a connection, and for each reply before the loop has started."""

LONGEST_HOMING = 120.0
_HOMED_SLACK = 0.02
"""Metres by which the workspace and the offset of its centre may be off."""


class FirmwareReply(NamedTuple):
    """The firmware's answer to a request that left at the time `sent`."""

    request: FirmwareRequest
    sent: float
    values: tuple[int, ...]


class FirmwareConnection:
    """The TCP connection to the firmware, in current mode. Times are `time.perf_counter`.

    Any failure sends zero drive and closes it, upon which the firmware zeroes the motors too.
    """

    def __init__(self, host: str, port: int) -> None:
        """Connect, and return once the motors are known to be at zero."""
        self.name = f"Imperial H-Man at {f'[{host}]' if ':' in host else host}:{port}"
        self.unanswered: deque[tuple[FirmwareRequest, float]] = deque()
        self._received = bytearray()
        self._owed = 0
        self._failure: RobotError | None = None
        try:
            # Python's sockets are not inheritable, so no child can keep this one open.
            self._socket = socket.create_connection((host, port), CONNECT_TIMEOUT)
        except (OSError, UnicodeError) as error:
            raise LinkError(
                f"cannot connect to the {self.name}: {getattr(error, 'strerror', None) or error}. "
                "Check the address, the cable, and that the robot or its emulator is on"
            ) from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.setblocking(False)
        # One write, because current mode brings back the stored drive levels at the next tick.
        self.ask(ENTER_CURRENT_MODE, ZERO_DRIVE)
        time.sleep(TICK)

    def send(self, *requests: FirmwareRequest) -> float:
        """Write requests in one piece, without waiting, and return when that was.

        The firmware cannot resynchronise, and may miss a close that follows part of a request.
        """
        self._require_open()
        data = b"".join([request.packet for request in requests])
        sent = time.perf_counter()
        try:
            whole = self._socket.send(data) == len(data)
        except OSError as error:
            self._lose(error)
        if not whole:
            self._socket.close()
            self.fail(LinkError(f"the {self.name} has stopped taking requests"))
        for request in requests:
            if request.reply:
                self.unanswered.append((request, sent))
                self._owed += request.reply.size
        return sent

    def collect(self, sent_by: float = -math.inf, deadline: float = 0.0) -> list[FirmwareReply]:
        """Return the replies that have come, waiting until `deadline` for those `sent_by` then."""
        self._require_open()
        unanswered, received, replies = self.unanswered, self._received, []
        while True:
            self._receive()
            while (
                unanswered and (layout := unanswered[0][0].reply) and len(received) >= layout.size
            ):
                replies.append(FirmwareReply(*unanswered.popleft(), layout.unpack_from(received)))
                del received[: layout.size]
            left = deadline - time.perf_counter()
            if not unanswered or unanswered[0][1] > sent_by or left <= 0:
                return replies
            # In short spells, since on Windows Ctrl-C cannot break into one.
            select.select([self._socket], [], [], min(left, 0.1))

    def ask(self, *requests: FirmwareRequest) -> list[FirmwareReply]:
        """Send requests and wait for all their replies."""
        sent = self.send(*requests)
        replies = self.collect(sent, sent + CONNECT_TIMEOUT)
        if self.unanswered:
            self.fail(
                LinkError(
                    f"the {self.name} does not answer. It may be serving another program or "
                    "homing; if it missed the end of a connection, switch it off and on"
                )
            )
        return replies

    def fail(self, error: RobotError) -> NoReturn:
        """Close the link, and raise `error` now and on every later use."""
        self.close()
        self._failure = error
        raise error from None

    def fail_as_garbage(self, what: str) -> NoReturn:
        """Fail because the far end sent something that the firmware never does."""
        self.fail(
            ProtocolError(
                f"the {self.name} sent {what}: it is another device or an older firmware, "
                "or the link is corrupt"
            )
        )

    def close(self) -> None:
        """Send zero drive if the link still allows, and close it."""
        if self._failure:
            return
        self._failure = LinkError(f"the link to the {self.name} is closed")
        with self._socket, suppress(OSError):
            self._socket.send(ZERO_DRIVE.packet)
            # Closing with replies unread resets the link, which may discard that last request.
            self._socket.shutdown(socket.SHUT_WR)
            self._socket.recv(65536)

    def _receive(self) -> None:
        try:
            data = self._socket.recv(65536)
            if sys.platform == "linux":
                # A far end that uses Nagle's algorithm holds each reply until the last is ACKed.
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        except BlockingIOError:
            return
        except OSError as error:
            self._lose(error)
        if not data:
            self.fail(LinkError(f"the {self.name} closed the link"))
        if len(data) > self._owed:
            self.fail_as_garbage("bytes that were not asked for")
        self._owed -= len(data)
        self._received += data

    def _lose(self, error: OSError) -> NoReturn:
        self.fail(LinkError(f"the link to the {self.name} was lost: {error.strerror or error}"))

    def _require_open(self) -> None:
        if self._failure:
            raise type(self._failure)(*self._failure.args)


def home(connection: FirmwareConnection) -> None:
    """Run the firmware's homing, which nothing but cutting the power can abort."""
    # It uses whatever gains the last program left, and with zero gains it never ends.
    sent = connection.send(protocol.RESTORE_GAINS, protocol.RESTORE_CUT_OUT, protocol.HOME)
    try:
        replies = connection.collect(sent, sent + LONGEST_HOMING)
    except LinkError as error:
        raise LinkError(f"{error}. Homing may still be under way: keep clear") from None
    if not replies:
        raise RobotError(
            f"the {connection.name} has not finished homing in {LONGEST_HOMING:g} s and may still "
            "be pushing: cut its power, then check the end switches"
        )
    if replies[0].values != (1,):
        connection.fail_as_garbage("a wrong answer to homing")


def require_homed(x: float, y: float, workspace: tuple[float, float]) -> None:
    """Refuse a position that a homed robot cannot have. The firmware does not say if it is."""
    if max(abs(x) - workspace[0] / 2, abs(y) - workspace[1] / 2) > _HOMED_SLACK:
        raise RobotError(
            f"the handle reads ({x:.3f}, {y:.3f}) m, outside the workspace: "
            "run `hman home`, and check home_to_centre_m and metres_per_count"
        )
