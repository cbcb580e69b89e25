"""Starting the servo process, apart from the terminal, and getting a link to it."""

import hmac
import json
import os
import secrets
import socket
import subprocess
import sys
from contextlib import suppress
from time import perf_counter

from hman_drivers.errors import RobotError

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
            [sys.executable, "-P", "-m", "hman_control.service.servo_process"],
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
