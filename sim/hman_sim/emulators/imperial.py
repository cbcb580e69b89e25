"""The Imperial H-Man's firmware on a TCP port, with the simulator's physics behind it."""

from typing import Any

from hman_drivers.imperial import protocol
from hman_sim.emulators import imperial_firmware as board
from hman_sim.emulators.base import LOOPBACK
from hman_sim.emulators.tcp import TcpEmulator
from hman_sim.profile import SimProfile

_MOST_UNREAD = 1_000_000


class ImperialEmulator(TcpEmulator):
    """The emulator of an Imperial H-Man. It serves requests as they arrive, except while homing.

    Where the real board's behaviour is unknown it does the worst: after a close that leaves part of
    a request unread, or an out-of-bounds index, it hangs with the motors as they were.
    """

    default_port = protocol.PORT
    controls = ("power_cycle", "keep_drive")

    def __init__(self, settings: SimProfile) -> None:
        super().__init__(settings)
        self.power_cycle()

    def power_cycle(self) -> None:
        """Switch the board off and on, which also zeroes the encoders where the handle is."""
        self.firmware = board.Firmware(
            self.world, self.settings.plant.mechanics(self.settings.dynamics)
        )
        self._unread = bytearray()
        self._hung_up = self._crashed = self._keeps_drive = False
        self.world.set_law(self.firmware.tick, protocol.TICK)
        self.drop_link()

    def keep_drive(self) -> None:
        """Until `power_cycle`, leave the motors as they are when a host leaves."""
        self._keeps_drive = True

    def profile_keys(self) -> dict[str, Any]:
        """Return the address and the true scales, and the extra wiring if there is a sensor."""
        keys: dict[str, Any] = {
            "driver": "imperial",
            "address": f"{LOOPBACK}:{self.port}",
            "origin": "handle",
            "metres_per_count": self.world.plant.metres_per_count,
            "newtons_at_full_drive": self.world.plant.newtons_at_full_drive,
        }
        if self.settings.force_sensor:
            keys["sync_pin"] = board.SYNC_PIN
            keys["force_sensor"] = {
                "pins": board.FORCE_PINS,
                "newtons_per_count": [board.NEWTONS_PER_COUNT] * 2,
                "counts_at_zero": [board.COUNTS_AT_ZERO] * 2,
            }
        return keys

    def on_data(self, data: bytes) -> None:
        """Serve each request once all 26 bytes of it are here."""
        if len(self._unread) < _MOST_UNREAD:
            self._unread += data
        self._serve()

    def on_hang_up(self) -> None:
        """Notice the close only once nothing is left unread."""
        self._hung_up = True
        self._serve()

    def disconnected(self) -> None:
        """Zero the motors. Counts, gains, cut-outs and position targets stay."""
        self._unread.clear()
        self._hung_up = False
        if not (self.firmware.homing or self._crashed or self._keeps_drive):
            self.firmware.rest()
        super().disconnected()

    def _serve(self) -> None:
        size, firmware = protocol.REQUEST.size, self.firmware
        while not firmware.homing and not self._crashed:
            if len(self._unread) < size:
                if self._hung_up and not self._unread:
                    self.drop_link()
                return
            packet = bytes(self._unread[:size])
            del self._unread[:size]
            try:
                self.send(firmware.serve(packet))
            except board.OutOfBoundsError:
                self._crashed = True
                self.note("crash")
            if firmware.homing:
                self._await_homing(firmware, self.visits)

    def _await_homing(self, firmware: board.Firmware, visit: int) -> None:
        if firmware is not self.firmware:
            return
        if firmware.homing:
            self.loop.at(
                self.world.time + protocol.TICK, lambda: self._await_homing(firmware, visit)
            )
            return
        self.recentres = False
        if visit == self.visits:
            self.send(protocol.BYTE.pack(1))
        self._serve()


EMULATOR = ImperialEmulator
