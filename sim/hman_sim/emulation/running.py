"""Finding an emulator by its driver's name, and running it beside other code."""

import importlib
import pkgutil
import threading
from importlib.metadata import entry_points
from typing import Any, Self, TextIO

from numpy.typing import ArrayLike

from hman_drivers.errors import UnknownNameError
from hman_sim import emulators
from hman_sim.emulation.controls import control
from hman_sim.emulation.emulator import Emulator
from hman_sim.profile import SimProfile


def emulator_type(driver: str) -> type[Emulator]:
    """Import the emulator of the driver with this name."""
    modules = {module.name for module in pkgutil.iter_modules(emulators.__path__)}
    names = sorted(modules & entry_points(group="hman.drivers").names)
    if driver not in names:
        raise UnknownNameError("emulator", driver, names)
    found: type[Emulator] = importlib.import_module(f"{emulators.__name__}.{driver}").EMULATOR
    return found


class RunningEmulator:
    """An emulator that serves from a thread of this process, until `stop` or the end of `with`."""

    def __init__(
        self,
        driver: str,
        settings: SimProfile | None = None,
        *,
        port: int | None = 0,
        curve: tuple[ArrayLike, bool] | None = None,
    ) -> None:
        """Listen on `port`: 0 takes any free one, and None the one that the real robot uses."""
        self.emulator = emulator = emulator_type(driver)(settings or SimProfile())
        emulator.curve = curve
        try:
            self.address = emulator.open(emulator.default_port if port is None else port)
        except BaseException:
            emulator.close()
            raise
        self.profile = emulator.profile()
        """The tables of a matching profile, for `parse_profile` or a TOML file."""
        self._stopped = False
        self.thread = threading.Thread(target=emulator.loop.run, daemon=True)
        self.thread.start()

    def do(self, name: str, *arguments: object) -> Any:
        """Apply a control, such as `do("shove", 1.0, 0.0, 0.05)`, and return its result."""
        return control(self.emulator, name, *arguments)

    def log_to(self, file: TextIO) -> None:
        """Write the true state to `file` from now on, as CSV."""
        self.emulator.loop.call(lambda: self.emulator.log_to(file))

    def stop(self) -> None:
        """Stop serving and close the link. May be repeated."""
        if not self._stopped:
            self._stopped = True
            self.emulator.loop.stop()
            self.thread.join()
            self.emulator.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
