"""Starting the page's process, which ends when this one does."""

import secrets
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from hman_control.files.writing import PathLike
from hman_control.service.endpoints import ANY_FREE_PORT, DEFAULT_COMMANDS, reachable
from hman_control.service.keys import ClientKeys, ServerKeys, load_server_keys
from hman_control.service.launch import OWN_CONSOLE, child_environment
from hman_drivers.errors import InputError, RobotError

Offer = Callable[[str], None]
"""Is given the console's address, with its token, to show to the operator. `print` will do."""

LEAVING = 3.0


class Introduction(msgspec.Struct, frozen=True):
    """What the process reads on its standard input, where no other user can see it."""

    token: str
    commands: str
    stream: str
    keys: ClientKeys | None
    data: str | None


class Page:
    """Open the session with this object's `publish` and `keys`, which also suit the page."""

    def __init__(
        self,
        offer: Offer,
        publish: str | None,
        keys: ServerKeys | PathLike | None,
        simulated_time: bool = False,
    ) -> None:
        if simulated_time:
            raise InputError("a page needs the wall clock: leave out --page, or simulated time")
        self._offer, self.keys = offer, load_server_keys(keys)
        self.publish = publish or ANY_FREE_PORT
        self._own_keys: ClientKeys | None = None
        if self.keys is not None:
            self.keys, self._own_keys = self.keys.with_new_client()

    @contextmanager
    def shown(self, commands: str, stream: str | None, data: Path | None) -> Iterator[None]:
        """Serve the page for a block. It lists the files of `data`, and no others."""
        assert stream is not None
        introduction = Introduction(
            secrets.token_urlsafe(24),
            reachable(commands, DEFAULT_COMMANDS),
            reachable(stream, DEFAULT_COMMANDS),
            self._own_keys,
            str(data) if data else None,
        )
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "hman_control.console.process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=child_environment(),
            # Ctrl-C passes it by, so that it can still show how the trial ended.
            process_group=None if sys.platform == "win32" else 0,
            creationflags=OWN_CONSOLE,
        )
        assert process.stdin
        assert process.stdout
        with process:
            try:
                with suppress(OSError):
                    process.stdin.write(msgspec.json.encode(introduction) + b"\n")
                if not (port := process.stdout.readline().strip()).isdigit():
                    raise RobotError("the page's process did not start")
                self._offer(f"http://127.0.0.1:{int(port)}/?token={introduction.token}")
                yield
            finally:
                process.stdin.close()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(LEAVING)
                process.kill()
