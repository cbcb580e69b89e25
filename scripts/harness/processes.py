"""The real `hman` command in a process of its own: an emulator, a server or a page."""

import csv
import json
import re
import subprocess
import sys
import tomllib
from urllib.parse import urlsplit

import tomlkit

from hman_control import Client
from hman_control.runtime.endpoints import ANY_FREE_PORT

HMAN = [sys.executable, "-m", "hman_control"]


class EmulatorProcess:
    """The real `hman emulate`, with the same `address`, `profile`, `do` and `stop` as
    `RunningEmulator`. `world` holds the keys of a sim profile. It ends when this process does.
    """

    def __init__(self, driver, folder, *options, **world):
        self.profile_path = folder / f"{driver}.toml"
        self.log_path = folder / f"{driver}-truth.csv"
        world_path = folder / f"{driver}-world.toml"
        world_path.write_text(tomlkit.dumps(world))
        command = [*HMAN, "emulate", driver, "--port", 0, "--controls", "--force", *options]
        command += ["--world", world_path, "--write-profile", self.profile_path]
        command += ["--log", self.log_path]
        self.process = subprocess.Popen(
            list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        ready = self.process.stdout.readline()
        assert ready.startswith("Emulating"), "the emulator did not start"
        self.address = ready.partition(" at ")[2].strip()
        self.profile = tomllib.loads(self.profile_path.read_text())

    def do(self, *words):
        print(*words, file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert "error" not in answer, answer
        return answer["result"]

    def log(self):
        """Return the whole rows logged so far, as dictionaries."""
        lines = self.log_path.read_text().split("\n")[:-1]
        return [
            {key: value if key == "event" else float(value) for key, value in row.items()}
            for row in csv.DictReader(lines)
        ]

    def stop(self):
        if self.process.returncode is None:
            try:
                self.process.communicate(timeout=10)
            finally:
                self.process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Served:
    """`hman serve` on free ports."""

    def __init__(self, data, *options, stdin="", listen=ANY_FREE_PORT):
        self.data = data
        command = [*HMAN, "serve", "--data", data, "--listen", listen, "--publish", ANY_FREE_PORT]
        self.process = subprocess.Popen(
            [*map(str, command), *map(str, options)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.process.stdin.write(stdin)
        self.process.stdin.close()
        assert self.process.stdout.readline().startswith("Serving"), self.process.stderr.read()
        self.endpoint = self.process.stdout.readline().split()[1]
        self.stream = self.process.stdout.readline().split()[1]

    def client(self, lease_s=2, **options):
        return Client(self.endpoint, lease_s=lease_s, **options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.terminate()
            try:
                self.process.wait(20)
            finally:
                self.process.kill()


class Offered(Served):
    """A command that offers the page. `lines` is all that it printed up to the address."""

    def __init__(self, *arguments):
        self.process = subprocess.Popen(
            [*HMAN, *map(str, arguments)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.lines = ""
        while not (found := re.search(r"http://\S+", self.lines)):
            line = self.process.stdout.readline()
            assert line, self.process.stderr.read()
            self.lines += line
        self.console, self.port = found[0], urlsplit(found[0]).port
        self.token = self.console.partition("token=")[2]
        self.participant = self.console.replace("/?", "/participant?")
        if commands := re.search(r"commands +(\S+)", self.lines):
            self.endpoint = commands[1]


def served(data, *options):
    ports = "--listen", ANY_FREE_PORT, "--publish", ANY_FREE_PORT
    return Offered("serve", "--data", data, *ports, *options)
