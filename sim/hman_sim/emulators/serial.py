"""A board with the serial link's firmware, on a pseudo-terminal or a TCP port."""

import math
import os
import sys
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from hman_drivers.errors import require_range
from hman_drivers.serial_link.frames import FrameReader, encode
from hman_sim.emulators.link_device import BoardInputs, LinkDevice, LinkEmulator
from hman_sim.emulators.tcp import TcpEmulator
from hman_sim.profile import SimProfile

USB_PACKET = 62
"""Bytes that fill an FTDI adapter's packet, which then leaves without waiting for the timer."""


class SerialBoard:
    """A board on the serial link: inputs and bytes received in, drive levels and bytes out."""

    def __init__(self, first: BoardInputs) -> None:
        self._device, self._frames = LinkDevice(first), FrameReader()

    def tick(self, sample: BoardInputs, received: bytes) -> tuple[tuple[float, float], bytes]:
        """Run one tick of the firmware."""
        replies = self._device.tick(sample, self._frames.feed(received))
        return self._device.levels, b"".join(map(encode, replies))


class PseudoTerminal:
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


class SerialEmulator(LinkEmulator, TcpEmulator):
    """The emulator of a board on the serial link.

    The board is never told that the host has closed the port: a UART shows no such thing.
    """

    controls = (*LinkEmulator.controls, "latency_timer")

    def __init__(self, settings: SimProfile) -> None:
        super().__init__(settings)
        self.board = SerialBoard(self.sample())
        self._terminal: PseudoTerminal | None = None
        self._address = ""
        self._received = self._held = b""
        self._latency = 0.0

    def open(self, port: int) -> str:
        """Make a pseudo-terminal on Linux, unless a TCP port is asked for.

        Windows has none, and pyserial sets fast baud rates on macOS in a way meant for real ports.
        """
        if sys.platform == "linux" and port == 0:
            self._terminal = PseudoTerminal()
            self._address = str(self._terminal.path)
        else:
            self._address = f"socket://{super().open(port)}"
        return self._address

    def profile_keys(self) -> dict[str, Any]:
        plant = self.world.plant
        return {
            "driver": "serial",
            "port": self._address,
            "baud": 2_000_000,
            "metres_per_count": plant.metres_per_count,
            "newtons_at_full_drive": plant.newtons_at_full_drive,
            **self.input_keys(),
        }

    def latency_timer(self, seconds: float) -> None:
        """Hold short replies back until a timer next runs out, as a USB adapter does. 0 is off."""
        require_range("seconds", seconds, 0, 0.255, "s")
        self._latency = seconds if seconds >= 0.001 else 0.0

    def tick(self, sample: BoardInputs) -> tuple[float, float]:
        if self._terminal and not self.has_client:
            self._read_terminal(self._terminal)
        levels, sent = self.board.tick(sample, self._received)
        self._received = b""
        if sent:
            self.send(sent)
        return levels

    def on_data(self, data: bytes) -> None:
        self._received += data

    def send(self, data: bytes) -> None:
        if self._latency and not self._held:
            self.loop.at(math.ceil(self.world.time / self._latency) * self._latency, self._flush)
        self._held += data
        if not self._latency or len(self._held) >= USB_PACKET:
            self._flush()

    def drop_link(self) -> None:
        if self._terminal:
            self._hang_up(self._terminal)
            self._terminal.replug()
        else:
            super().drop_link()

    def close(self) -> None:
        if self._terminal:
            self._terminal.close()
        super().close()

    def _flush(self) -> None:
        data, self._held = self._held, b""
        if not self._terminal:
            super().send(data)
        elif self.has_client:
            self.link.to_host(data, self._terminal.write)

    def _read_terminal(self, terminal: PseudoTerminal) -> None:
        data = terminal.read()
        if data is None:
            self._hang_up(terminal)
            return
        if not self.has_client:
            # While nobody has the port open it is always readable, so it is polled instead.
            self.loop.watch(terminal.descriptor, partial(self._read_terminal, terminal))
            self.connected()
        if data and not self.link.full:
            self.link.to_device(partial(self.on_data, data))

    def _hang_up(self, terminal: PseudoTerminal) -> None:
        self.loop.unwatch(terminal.descriptor)
        if self.has_client:
            self.disconnected()


EMULATOR = SerialEmulator
