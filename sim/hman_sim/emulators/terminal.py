"""A serial port with no hardware behind it."""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


class Terminal:
    """A pseudo-terminal under a name that lasts when it is unplugged and plugged in again."""

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="hman-")
        self.path = Path(self._folder.name, "tty")
        self.descriptor, self._anchor = self._plug_in()

    def replug(self) -> None:
        """Hang up on whoever has the port open."""
        self._unplug()
        self.descriptor, self._anchor = self._plug_in()

    def read(self) -> bytes | None:
        """Return what the host has sent, or None if nobody has the port open."""
        try:
            return os.read(self.descriptor, 4096)
        except BlockingIOError:
            return b""
        except OSError:
            return None

    def write(self, data: bytes) -> None:
        """Send what fits, as a UART does when nobody reads."""
        with suppress(OSError):
            os.write(self.descriptor, data)

    def close(self) -> None:
        """Remove the port."""
        self._unplug()
        self._folder.cleanup()

    def _unplug(self) -> None:
        self.path.unlink(missing_ok=True)
        os.close(self._anchor)
        os.close(self.descriptor)

    def _plug_in(self) -> tuple[int, int]:
        if sys.platform != "linux":
            raise OSError("this pseudo-terminal needs Linux")
        else:  # noqa: RET506, since mypy skips only a branch for another platform
            import tty

            device, host = os.openpty()
            tty.setraw(host)
            # Numbers in /dev/pts are reused, so a direct link would outlive a killed emulator
            # and lead to somebody's shell. This one ends with the process, and opens nothing.
            anchor = os.open(os.ttyname(host), os.O_PATH)
            self.path.symlink_to(f"/proc/{os.getpid()}/fd/{anchor}")
            os.close(host)
            os.set_blocking(device, False)
            return device, anchor
