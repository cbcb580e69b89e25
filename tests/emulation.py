"""Emulators as processes of their own, and waiting for things to come true."""

import csv
import json
import subprocess
import time
import tomllib

import tomli_w

from tests.support import HMAN


class EmulatorProcess:
    """The real `hman emulate`, with the same `address`, `profile`, `do` and `stop` as
    `RunningEmulator`. `world` holds the keys of a sim profile. It ends when this process does.
    """

    def __init__(self, driver, folder, *options, **world):
        self.profile_path = folder / f"{driver}.toml"
        self.log_path = folder / f"{driver}-truth.csv"
        world_path = folder / f"{driver}-world.toml"
        world_path.write_text(tomli_w.dumps(world))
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


def eventually(condition, step=lambda: time.sleep(0.005), within=10.0):
    """Repeat `step` until `condition` gives something true, and return that."""
    deadline = time.perf_counter() + within
    while not (result := condition()):
        assert time.perf_counter() < deadline, "it never came true"
        step()
    return result
