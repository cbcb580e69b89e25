"""Starting, hearing from and ending the bridge, from the driver's side."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from collections import deque
from pathlib import Path
from typing import Any

from hman_drivers.articares.channel import BridgeChannel
from hman_drivers.errors import InputError, LinkError

LOAD_TIMEOUT = 30.0
EXIT_TIMEOUT = 0.7


class BridgeProcess:
    """A bridge with the library loaded and its interface recognised, but not yet connected."""

    def __init__(self, library: Path, name: str) -> None:
        if not library.is_file():
            raise InputError(f"no library at {library}: give the path of your Articares.Core.dll")
        self.name = name
        self._inbox: deque[tuple[Any, ...]] = deque()
        ours, theirs = socket.socketpair()
        self.channel = BridgeChannel(ours)
        with theirs:
            self._process = _spawn(library, theirs)
        try:
            loaded = self._await(LOAD_TIMEOUT, f"{library} did not load in {LOAD_TIMEOUT:g} s")
        except BaseException:
            self.close()
            raise
        self.arguments: int = loaded[1]
        """How many strings the library's `SetTarget` takes."""

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def connect(self, host: str, port: int, timeout: float) -> None:
        """Return once the robot is connected and has confirmed a zero target."""
        self.channel.send("connect", host, port)
        self._await(
            timeout,
            f"no connection within {timeout:g} s. The robot probably dials this computer: check "
            f"that it is on, and that the firewall lets TCP port {port} in",
        )

    def receive(self, timeout: float = 0.0) -> deque[tuple[Any, ...]]:
        """Return the queue of the bridge's messages, topped up, or raise the error it ended on."""
        try:
            self._inbox += self.channel.receive(timeout)
        except EOFError:
            raise LinkError(
                f"{self.name}: the process that holds its library has ended. If that happens at "
                "every start under Mono, install all of Mono (Debian's mono-devel)"
            ) from None
        if self._inbox and self._inbox[-1][0] == "refused":
            raise InputError(self._inbox[-1][1])
        if self._inbox and self._inbox[-1][0] == "failed":
            raise LinkError(f"{self.name}: {self._inbox[-1][1]}")
        return self._inbox

    def _await(self, timeout: float, complaint: str) -> tuple[Any, ...]:
        deadline = time.perf_counter() + timeout
        # Short waits, because Ctrl-C does not interrupt a select on Windows.
        while not self.receive(0.05):
            if time.perf_counter() > deadline:
                raise LinkError(f"{self.name}: {complaint}")
        return self._inbox.popleft()

    def close(self) -> None:
        """Let the bridge zero the target and leave, and kill it if it does not."""
        self.channel.close()
        if self._process.stdin:
            with contextlib.suppress(OSError):
                self._process.stdin.close()
        try:
            self._process.wait(EXIT_TIMEOUT)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def _spawn(library: Path, end: socket.socket) -> subprocess.Popen[bytes]:
    """Start the bridge in a process group of its own, out of reach of what stops the driver."""
    command = [sys.executable, "-P", "-m", "hman_drivers.articares.bridge", str(library)]
    # A crashing Mono would hold the link for seconds while it runs a debugger on itself.
    env = os.environ | {"MONO_DEBUG": "no-gdb-backtrace", "MONO_CRASH_NOFILE": "1"}
    env["PYTHONPATH"] = os.pathsep.join(map(str, sys.path))
    options: dict[str, Any] = {
        "bufsize": 0,
        "stdin": subprocess.PIPE,
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
        "env": env,
    }
    if sys.platform == "win32":
        # A virtual environment's python.exe only starts the real one, whose id `share` needs.
        command[0] = getattr(sys, "_base_executable", sys.executable)
        env["__PYVENV_LAUNCHER__"] = sys.executable
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        process = subprocess.Popen(command, creationflags=flags, **options)
        handle = end.share(process.pid).hex()
    else:
        process = subprocess.Popen(command, process_group=0, pass_fds=[end.fileno()], **options)
        handle = str(end.fileno())
    assert process.stdin
    process.stdin.write(f"{handle}\n".encode())
    return process
