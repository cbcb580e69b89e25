"""Standing in for a real robot's controller, with the simulator's physics behind it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import tomlkit

from hman_control.files.reading import read_toml
from hman_control.files.writing import PathLike, require_writable, write_atomically
from hman_control.runtime.signals import REASONS
from hman_drivers.errors import InputError, located
from hman_drivers.registry import parse_profile
from hman_sim.emulators.running import RunningEmulator
from hman_sim.profile import SimProfile

if TYPE_CHECKING:
    from hman_control.curves.curve import Curve

_HEADING = "# For an emulator on this computer. These values describe no real robot.\n"


def load_world(path: PathLike | None, person: dict[str, Any], **keys: Any) -> SimProfile:
    """Read a `sim` profile, whose `driver` may be left out, and override what is not None."""

    def given(table: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in table.items() if value is not None}

    table: dict[str, Any] = {"driver": "sim", "person": {}} | (read_toml(path) if path else {})
    if table["driver"] != "sim":
        raise InputError(f'{path} is no simulated world: its driver is not "sim"')
    with located(str(path)):
        parse_profile(table)
    world = parse_profile(table | given(keys) | {"person": table["person"] | given(person)})
    assert isinstance(world, SimProfile)
    return world


@contextmanager
def emulate(
    driver: str,
    world: SimProfile | None = None,
    *,
    port: int | None = 0,
    curve: "Curve | None" = None,
    write_profile: PathLike | None = None,
    log: PathLike | None = None,
    force: bool = False,
) -> Iterator[RunningEmulator]:
    """Serve a driver's protocol on this computer for the length of a `with` block.

    The person is shown `curve` whenever a host connects. `log` is a CSV of the true state. A
    signal that would kill the program acts as Ctrl-C does, so that no temporary file is left.
    """
    paths = [Path(path) for path in (write_profile, log) if path]
    for path in paths:
        require_writable(path, force)
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("the profile and the log need different files")
    shown = (curve.points, curve.closed) if curve else None
    with _interrupted_by_signals(), ExitStack() as stack:
        files = stack.enter_context(ExitStack())
        running = stack.enter_context(RunningEmulator(driver, world, port=port, curve=shown))
        if write_profile:
            text = _HEADING + tomlkit.dumps(running.profile)
            write_atomically(write_profile, text.encode(), force)
        if log:
            try:
                Path(log).parent.mkdir(parents=True, exist_ok=True)
                file = files.enter_context(Path(log).open("w", buffering=1, encoding="utf-8"))
            except OSError as error:
                raise InputError(f"cannot write {log}: {error.strerror}") from None
            running.log_to(file)
        yield running


@contextmanager
def _interrupted_by_signals() -> Iterator[None]:
    """Raise `KeyboardInterrupt` on each ending signal that nobody handles or ignores."""
    on_main = threading.current_thread() is threading.main_thread()
    with ExitStack() as restoring:
        for number in signal.Signals:
            if on_main and number.name in REASONS and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
                restoring.callback(signal.signal, number, signal.SIG_DFL)
        yield
