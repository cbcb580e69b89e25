"""Running an emulator beside other code, and what a test or a person can do to it."""

import importlib
import inspect
import math
import pkgutil
import threading
from importlib.metadata import entry_points
from typing import Any, Self, TextIO

import msgspec
from numpy.typing import ArrayLike

from hman_drivers.errors import InputError, UnknownNameError, require_range
from hman_sim import emulators
from hman_sim.emulators.base import Emulator
from hman_sim.mechanism import CORD_STIFFNESS, GRAVITY, Cord
from hman_sim.profile import SimProfile
from hman_sim.settings import Behaviour, WiringFault


class Controls:
    """The controls that every emulator has, one to each public method.

    They run in the emulator's thread, through `control`.
    """

    def __init__(self, emulator: Emulator) -> None:
        self._emulator, self._world, self._link = emulator, emulator.world, emulator.link

    def truth(self) -> dict[str, Any]:
        """Report the true state, since when the motors are off, and the largest force so far."""
        emulator = self._emulator
        return emulator.truth()._asdict() | {
            "connected": emulator.has_client,
            "zero_since": emulator.zero_since if math.isfinite(emulator.zero_since) else None,
            "peak_force": emulator.peak_force,
        }

    def move(self, x: float, y: float) -> None:
        """Take the handle to a place by hand and hold it. From now on nobody else recentres it."""
        self._world.person.point_at(x, y)
        self._emulator.recentres = False

    def let_go(self) -> None:
        """Take that hand away."""
        self._world.person.let_go()

    def behave(self, behaviour: Behaviour) -> None:
        """Switch the person's behaviour."""
        self._world.person.behave(behaviour)

    def push(self, fx: float, fy: float, seconds: float) -> None:
        """Push on the handle with a force."""
        self._world.push(fx, fy, seconds)

    def shove(self, vx: float, vy: float, seconds: float) -> None:
        """Force the handle along at a velocity."""
        self._world.shove(vx, vy, seconds)

    def hang(self, kilograms: float) -> None:
        """Tie a cord to the handle, just taut, that leads left to a weight on a support."""
        require_range("kilograms", kilograms, 0, 100)
        self._world.cord = Cord(self._world.x, CORD_STIFFNESS, GRAVITY * kilograms)

    def gauge(self, stiffness: float) -> None:
        """Tie it to a spring gauge of so many N/m instead."""
        require_range("stiffness", stiffness, 1, CORD_STIFFNESS, "N/m")
        self._world.cord = Cord(self._world.x, stiffness, math.inf)

    def untie(self) -> float:
        """Take the cord off, and report its highest tension."""
        cord, self._world.cord = self._world.cord, None
        return cord.highest if cord else 0.0

    def inject(self, fault: WiringFault, size: float | None = None) -> None:
        """Break a motor lead or an encoder."""
        self._world.inject(fault, size)

    def sync(self, level: int) -> None:
        """Set the sync input."""
        require_range("level", level, 0, 1)
        self._world.sync = level

    def delay(self, seconds: float) -> None:
        """Change the link's round trip."""
        require_range("delay", seconds, 0, 10, "s")
        self._link.round_trip = seconds

    def split(self) -> None:
        """Deliver every reply in pieces."""
        self._link.splits = True

    def garbage(self, count: int | None = None) -> None:
        """Send so many random bytes once or, with no count, in place of everything from now on."""
        if count is None:
            self._link.garbles = True
        else:
            require_range("count", count, 1, 65536)
            self._emulator.send(self._link.noise.randbytes(count))

    def silence(self) -> None:
        """Pass nothing either way, as with a pulled cable."""
        self._link.silent = True

    def mend(self) -> None:
        """Undo `split`, `garbage` and `silence`."""
        self._link.mend()

    def drop(self) -> None:
        """Close the link under the host."""
        self._emulator.drop_link()


def control(emulator: Emulator, name: str, *arguments: object) -> Any:
    """From another thread, apply a control. Its arguments may be words as they were typed."""
    common = [name for name in vars(Controls) if not name.startswith("_")]
    if name not in (*common, *emulator.controls):
        raise UnknownNameError("control", name, [*common, *emulator.controls])
    method = getattr(Controls(emulator) if name in common else emulator, name)
    signature = inspect.signature(method)
    try:
        values = [
            msgspec.convert(value, signature.parameters[key].annotation, strict=False)
            for key, value in signature.bind(*arguments).arguments.items()
        ]
    except (TypeError, msgspec.ValidationError) as error:
        raise InputError(f"{' '.join([name, *signature.parameters])}: {error}") from None

    def apply() -> Any:
        result = method(*values)
        if name != "truth":
            emulator.note(name)
        return result

    return emulator.loop.call(apply)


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
