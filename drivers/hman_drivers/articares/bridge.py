"""The process that holds the vendor's library, and with it the link to the robot.

A call into the library can block for ever, and .NET can pause or abort its process, so neither is
let near the control loop. The bridge is also the watchdog that the robot is not known to have: it
zeroes the target when that is not renewed in time, and when the driver's process dies.
"""

import contextlib
import os
import signal
import sys
import threading
import time
from pathlib import Path

from hman_drivers import launcher
from hman_drivers.articares.channel import POLL_PERIOD, BridgeChannel
from hman_drivers.articares.library import Library, first_line
from hman_drivers.articares.target import FREE, Target
from hman_drivers.errors import HmanError, InputError, LinkError

IDLE_HEARTBEAT = 0.05
"""Unpowered, a zero target this often shows that the robot still answers."""

PARTING_TIME = 0.3
"""How long a departing bridge keeps trying to zero the target."""

BUSY_PORT_TIME = 0.5
"""How long a failed connection is retried, since a departing bridge may still hold the port."""


def load(path: Path) -> Library:
    """Load the library at normal priority, and then run just below any inherited real-time one.

    Starting .NET takes long enough for Linux to throttle every real-time thread, and later on the
    library must never delay the driver's tick.
    """
    if sys.platform == "linux" and (priority := os.sched_getparam(0).sched_priority) > 1:
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        library = Library(path)
        with contextlib.suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority - 1))
        return library
    return Library(path)


def connect(library: Library, host: str, port: int) -> None:
    """Open the link and start an exercise at zero force."""
    give_up = time.perf_counter() + BUSY_PORT_TIME
    while True:
        try:
            if library.connect(host, port):
                break
            cause = "EstablishConnection returned false"
        except Exception as error:
            cause = first_line(error)
        if time.perf_counter() > give_up:
            raise LinkError(
                f"{cause}. The address is probably meant to be this computer's own: check that "
                "an adapter has it, and that no other program uses the port"
            )
        time.sleep(POLL_PERIOD)
    if not any(library.start() for _ in range(3)):
        raise LinkError("it connected, but refused to start an exercise")
    if not zero(library):
        raise LinkError("it connected, but did not confirm a zero target")


def zero(library: Library) -> bool:
    """Send a zero target until the robot confirms it, and return whether it did."""
    give_up = time.perf_counter() + PARTING_TIME
    while not library.set_target(FREE):
        if time.perf_counter() > give_up:
            return False
        time.sleep(POLL_PERIOD)
    return True


def relay(library: Library, channel: BridgeChannel) -> None:
    """Pass the newest target on and the data back, until the driver has gone."""
    target, expires, number = FREE, 0.0, 0
    confirmed, due = 0, 0.0
    unanswered_since: float | None = None
    while True:
        for message in channel.receive(POLL_PERIOD)[-1:]:
            _, number, expires, values = message
            target, due = Target(*values), 0.0
        now = time.perf_counter()
        if target != FREE and now > expires:
            target, due = FREE, 0.0
        if now >= due:
            if library.set_target(target):
                confirmed, due, unanswered_since = number, now + IDLE_HEARTBEAT, None
            elif unanswered_since is None:
                unanswered_since = now
        channel.send("report", time.perf_counter(), library.sample(), confirmed, unanswered_since)


def serve(path: Path, channel: BridgeChannel, linked: threading.Event) -> None:
    """Load the library, connect when told to, and leave the robot at zero whatever happens."""
    library = load(path)
    channel.send("loaded", library.arguments)
    while not (orders := channel.receive(60.0)):
        pass
    _, host, port = orders[0]
    connect(library, host, port)
    linked.set()
    try:
        for number in signal.Signals:
            if number.name in ("SIGINT", "SIGTERM", "SIGHUP"):
                signal.signal(number, lambda *_: channel.stop_listening())
        channel.send("connected")
        library.enable_safety()
        relay(library, channel)
    finally:
        with contextlib.suppress(Exception):
            zero(library)
        library.close()


def main() -> None:
    """Take the library's path as the argument."""
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.winmm.timeBeginPeriod(1)  # Waits otherwise come in steps of 15.6 ms.
    linked = threading.Event()
    channel = BridgeChannel(launcher.parent(lambda: time.sleep(2 * PARTING_TIME * linked.is_set())))
    try:
        serve(Path(sys.argv[1]), channel, linked)
    except EOFError:
        pass
    except InputError as error:
        channel.send("refused", str(error))
    except HmanError as error:
        channel.send("failed", str(error))
    except Exception as error:
        channel.send("failed", f"its library raised an error: {first_line(error)}")
    finally:
        # The library's own threads could keep an orderly exit waiting.
        os._exit(0)


if __name__ == "__main__":
    main()
