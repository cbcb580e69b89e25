"""The supervisor's side of a servo process: its orders, its reports and its watchdog."""

import gc
import hmac
import json
import os
import secrets
import select
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import perf_counter, sleep
from typing import cast
from weakref import WeakSet

from hman_control.control.safety.monitors import WATCHDOG
from hman_control.control.sample import Sample
from hman_control.files.trials.metadata import Ending
from hman_control.runtime import messages, realtime
from hman_control.runtime.messages import Link, frame
from hman_control.runtime.signals import reason_for, ringing_on_signals
from hman_drivers.errors import HmanError, RobotError

PATIENCE = 60.0
ONE_THREAD = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)

if sys.platform == "win32":
    OWN_CONSOLE = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
else:
    OWN_CONSOLE = 0


def child_environment() -> dict[str, str]:
    """Return the environment of a helper process: one BLAS thread, and this process's modules."""
    path = os.pathsep.join(map(str, sys.path))
    return os.environ | dict.fromkeys(ONE_THREAD, "1") | {"PYTHONPATH": path}


def launch_servo() -> tuple["subprocess.Popen[bytes]", socket.socket]:
    """Return the new process and its connection.

    It has a session (on Windows, a console) of its own, so that Ctrl-Z or a closed terminal
    cannot take both processes at once.
    """
    secret = secrets.token_hex(16)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hman_control.runtime.servo_process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=child_environment(),
            start_new_session=True,
            creationflags=OWN_CONSOLE,
        )
        try:
            introduction = {"port": listener.getsockname()[1], "secret": secret}
            assert process.stdin is not None
            with suppress(OSError), process.stdin:
                process.stdin.write(json.dumps(introduction).encode())
            return process, _accept(listener, process, secret.encode())
        except BaseException:
            process.kill()
            process.wait()
            raise


def _accept(
    listener: socket.socket, process: "subprocess.Popen[bytes]", secret: bytes
) -> socket.socket:
    listener.settimeout(0.1)
    give_up = perf_counter() + PATIENCE
    while process.poll() is None and perf_counter() < give_up:
        with suppress(TimeoutError):
            connection, _ = listener.accept()
            connection.settimeout(5.0)
            with suppress(OSError):
                if hmac.compare_digest(connection.recv(len(secret)), secret):
                    return connection
            connection.close()
    raise RobotError("the servo process did not start")


BEAT = 0.012
"""The servo gets a beat for each batch of samples, and this often without them."""
# Seconds that the servo may be silent, while it is not powering the motors.
CONNECTING, UNPOWERED, RELEASING = 180.0, 10.0, 0.3
SWITCH_INTERVAL = 0.0005
"""Python's default of 5 ms per turn would let a busy thread keep the watchdog waiting."""


class Supervisor:
    """Runs a servo process. A thread beats, takes its reports, and kills it if it falls silent.

    `deliver` is called on that thread with each report, and `review` on each beat. Neither may
    wait. The last report is always a `Gone`.
    """

    def __init__(
        self,
        setup: messages.Setup,
        deliver: Callable[[messages.Report], None],
        review: Callable[[float], None],
    ) -> None:
        self._profile, self._deliver, self._review = setup.profile, deliver, review
        self._process, connection = launch_servo()
        self.pid = self._process.pid
        self._link = Link(connection)
        self._bell, self._bell_push = socket.socketpair()
        self._bell_push.setblocking(False)
        self._orders = deque([frame([setup])])
        self._timeout = CONNECTING
        self._maybe_powered = self._in_trial = self._closing = False
        self._unconfirmed: Ending | None = None
        sys.setswitchinterval(min(sys.getswitchinterval(), SWITCH_INTERVAL))
        self._thread = threading.Thread(target=self._run, name="hman_watchdog", daemon=True)
        self._thread.start()
        _SUPERVISORS.add(self)

    def send(self, order: messages.Command) -> None:
        """Queue an order. Any thread, and a signal handler, may call this."""
        self._orders.append(frame([order]))
        with suppress(OSError):  # The bell is already ringing, or nobody listens any more.
            self._bell_push.send(b"\0")

    @contextmanager
    def guarding_trial(self) -> Iterator[None]:
        """Keep the watchdog prompt for a trial, and let it hear Ctrl-C for itself."""
        gc.freeze()  # A full collection among SciPy's objects would hold it up for too long.
        try:
            with ringing_on_signals(self._bell_push):
                yield
        finally:
            gc.unfreeze()

    def disown(self) -> None:
        """In a forked child, drop the link, which would hide the parent's death from the servo."""
        if self._bell_push.fileno() != -1:
            signal.set_wakeup_fd(-1)
        for end in (self._link.socket, self._bell, self._bell_push):
            end.close()

    def pump(self) -> None:
        """Let a little time pass. Unlike a wait on a lock, Ctrl-C ends a sleep on Windows too."""
        sleep(0.025)

    def close(self) -> None:
        """End the servo process, which zeroes the motors first, and wait until it is gone."""
        self._closing = True
        self._thread.join()
        self._bell.close()
        self._bell_push.close()
        self._profile.stand_down()

    @realtime.thread_priority(realtime.WATCHDOG)
    def _run(self) -> None:
        gone, orderly = messages.Gone("the supervisor's watchdog failed"), False
        try:
            gone, orderly = self._watch()
        finally:
            self._link.socket.close()
            if orderly:
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(2.0)
            self._process.kill()
            self._process.wait()
            self._settle(gone)

    def _watch(self) -> tuple[messages.Gone, bool]:
        """Return how the servo went, and whether it can be left to exit by itself."""
        link = self._link
        heard = woke = awake_since = perf_counter()
        while not self._closing:
            while self._orders:
                link.send(self._orders.popleft())
            link.send(b"" if link.unsent else frame([perf_counter()]))
            wait = min(BEAT, max(heard + self._timeout - perf_counter(), 0.0))
            writing = [link.socket] if link.unsent else []
            if self._bell in select.select([link.socket, self._bell], writing, [], wait)[0]:
                for reason in filter(None, map(reason_for, self._bell.recv(4096))):
                    self._orders.append(frame([messages.Stop("interrupted", reason)]))
            before, woke = woke, perf_counter()
            if woke - before > 0.5:  # This process was frozen: its disk is not to blame.
                awake_since = woke
            reports = cast(list[messages.Report], link.receive())
            for report in reports:
                if isinstance(report, messages.Gone):
                    return report, True
                self._take(report)
            if link.closed:
                return messages.Gone("the servo process died"), False
            if reports:
                heard = perf_counter()
            elif woke - heard > self._timeout:
                silence = f"the servo process was silent for {1e3 * (woke - heard):.0f} ms"
                return messages.Gone(silence), False
            self._review(awake_since)
        return messages.Gone("the session was closed"), self._timeout != CONNECTING

    def _take(self, report: messages.Report) -> None:
        match report:
            case Sample():
                pass
            case messages.Connected():
                self._timeout = UNPOWERED
            case messages.Began(powered):
                self._in_trial, self._maybe_powered = True, powered
                self._timeout = WATCHDOG if powered else UNPOWERED
            case messages.Releasing():
                self._timeout = RELEASING
            case messages.Ended(ending) if not ending.motors_released:
                self._unconfirmed, self._timeout = ending, RELEASING
                return  # The trial ends once `_settle` knows what became of the motors.
            case messages.Ended():
                self._in_trial = self._maybe_powered = False
                self._timeout = UNPOWERED
        if self._unconfirmed is None:
            self._deliver(report)

    def _settle(self, gone: messages.Gone) -> None:
        """With the servo dead, see to the motors, and only then say how the trial ended."""
        released = True
        if self._maybe_powered:
            try:
                self._profile.make_safe()
            except HmanError:
                released = False
        if self._in_trial:
            reason = self._unconfirmed.reason if self._unconfirmed else gone.reason
            self._deliver(messages.Ended(Ending("fault", reason, released)))
        self._deliver(gone)


_SUPERVISORS: WeakSet[Supervisor] = WeakSet()


def _disown_all() -> None:
    for supervisor in _SUPERVISORS:
        supervisor.disown()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_all)
