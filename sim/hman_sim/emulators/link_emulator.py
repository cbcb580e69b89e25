"""What the serial and zmq emulators share: a device that ticks at 1 kHz in the simulated world."""

from typing import Any, ClassVar

from hman_sim.emulation.emulator import Emulator
from hman_sim.emulators.link_device import TICK, Sample
from hman_sim.profile import SimProfile


class LinkEmulator(Emulator):
    """A subclass supplies `tick`. The device's home is the workspace's centre."""

    controls: ClassVar[tuple[str, ...]] = ("stop_button",)

    def __init__(self, settings: SimProfile) -> None:
        super().__init__(settings)
        self._started_at, self._ticks, self._blocked = self.world.time, 0, False
        self.loop.at(self._started_at, self._tick)

    def tick(self, sample: Sample) -> tuple[float, float]:
        """Run the device once, and return its drive levels."""
        raise NotImplementedError

    def stop_button(self, pressed: bool) -> None:
        """Press or free the device's own stop input."""
        self._blocked = pressed

    def sample(self) -> Sample:
        """Return what the device's inputs read."""
        world, micros = self.world, round(self._ticks * TICK * 1e6)
        return Sample(micros, world.counts(), world.sensed_force(), world.sync, True, self._blocked)

    def input_keys(self) -> dict[str, Any]:
        """Return the profile's keys for the force sensor and the sync input."""
        return {"force_sensor": self.settings.force_sensor, "sync_input": True}

    def _tick(self) -> None:
        level0, level1 = self.tick(self.sample())
        full = self.world.plant.newtons_at_full_drive
        self.world.drive(level0 * full, level1 * full)
        self._ticks += 1
        self.loop.at(self._started_at + self._ticks * TICK, self._tick)
