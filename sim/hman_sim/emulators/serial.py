"""A board with the serial link's firmware, on a pseudo-terminal or a TCP port."""

import math
import sys
from functools import partial
from typing import Any

from hman_drivers.errors import require_range
from hman_sim.emulation.tcp import TcpEmulator
from hman_sim.emulators.link_device import Sample
from hman_sim.emulators.link_emulator import LinkEmulator
from hman_sim.emulators.serial_board import SerialBoard
from hman_sim.emulators.terminal import Terminal
from hman_sim.profile import SimProfile

USB_PACKET = 62
"""Bytes that fill an FTDI adapter's packet, which then leaves without waiting for the timer."""


class SerialEmulator(LinkEmulator, TcpEmulator):
    """The board is never told that the host has closed the port: a UART shows no such thing."""

    controls = (*LinkEmulator.controls, "latency_timer")

    def __init__(self, settings: SimProfile) -> None:
        super().__init__(settings)
        self.board = SerialBoard(self.sample())
        self._terminal: Terminal | None = None
        self._address = ""
        self._received = self._held = b""
        self._latency = 0.0

    def open(self, port: int) -> str:
        """Make a pseudo-terminal on Linux, unless a TCP port is asked for.

        Windows has none, and pyserial sets fast baud rates on macOS in a way meant for real ports.
        """
        if sys.platform == "linux" and port == 0:
            self._terminal = Terminal()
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

    def tick(self, sample: Sample) -> tuple[float, float]:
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

    def _read_terminal(self, terminal: Terminal) -> None:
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

    def _hang_up(self, terminal: Terminal) -> None:
        self.loop.unwatch(terminal.descriptor)
        if self.has_client:
            self.disconnected()


EMULATOR = SerialEmulator
