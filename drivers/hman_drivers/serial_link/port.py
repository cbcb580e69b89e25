"""A serial port as a channel of messages."""

import errno
import sys
from contextlib import suppress

import serial

from hman_drivers.errors import LinkError, ProtocolError, RobotError
from hman_drivers.link.messages import ToDevice, ToHost
from hman_drivers.serial_link.frames import LONGEST_FRAME, FrameReader, encode

# With a timeout of zero, pyserial spins for as long as a POSIX port is full. On Windows it waits
# for the write to complete, and cancels it at the timeout.
WRITE_TIMEOUT = 0.005 if sys.platform == "win32" else 0.0001


class PortInUseError(LinkError):
    """Another process holds the port's lock."""


class SerialChannel:
    """An exclusively opened port: 8 data bits, no parity, one stop bit, no flow control."""

    def __init__(self, port: str, baud: int) -> None:
        self.name = f"the serial device on {port}"
        self._baud = baud
        self._frames = FrameReader()
        self._bytes_since_message = 0
        try:
            self._port = serial.serial_for_url(
                port, baud, timeout=0, write_timeout=WRITE_TIMEOUT, exclusive=True
            )
        except (OSError, ValueError) as error:
            if isinstance(error, OSError) and error.errno in (errno.EAGAIN, errno.EBUSY):
                raise PortInUseError(f"{port} is in use by another program") from None
            raise LinkError(f"cannot open {port}: {_reason(error)}") from None

    def request_low_latency(self) -> None:
        """Ask Linux to shorten a USB adapter's latency timer. Other ports have no such setting."""
        with suppress(AttributeError, NotImplementedError, ValueError):
            getattr(self._port, "set_low_latency_mode")(True)  # noqa: B009

    def send(self, message: ToDevice) -> None:
        """Send a message. If the port is full it is lost or cut short, which the CRC shows."""
        try:
            self._port.write(encode(message))
        except serial.SerialTimeoutException:
            pass
        except OSError as error:
            raise self._dropped(error) from None

    def receive(self) -> list[ToHost]:
        """Return the intact messages that have arrived."""
        try:
            data = self._port.read(8192)
        except OSError as error:
            raise self._dropped(error) from None
        messages = [message for message in self._frames.feed(data) if isinstance(message, ToHost)]
        self._bytes_since_message = 0 if messages else self._bytes_since_message + len(data)
        return messages

    def silence(self) -> RobotError:
        """Tell a dead line from one that carries something else."""
        if self._bytes_since_message > LONGEST_FRAME:
            return ProtocolError(
                f"{self.name} sends bytes but no valid frame: "
                f"check that it runs this link's firmware, at {self._baud} baud"
            )
        return LinkError(f"{self.name} is silent: check its power, cable and firmware")

    def close(self) -> None:
        """Close the port, which frees its lock."""
        with suppress(OSError):
            self._port.close()

    def _dropped(self, error: OSError) -> LinkError:
        return LinkError(f"the link to {self.name} was dropped: {_reason(error)}")


def _reason(error: Exception) -> str:
    cause = error.__context__
    return cause.strerror if isinstance(cause, OSError) and cause.strerror else str(error)
