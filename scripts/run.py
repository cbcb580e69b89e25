#!/usr/bin/env python3
"""Set hman-control up in .venv, then run the demo, the tests or the static checks.

    python3 scripts/run.py demo [--out DIR]
    python3 scripts/run.py test [PYTEST ARGUMENTS]
    python3 scripts/run.py lint
    python3 scripts/run.py bench SCRIPT [ARGUMENTS]

It needs only Python 3.11 or later.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
TOOLS = VENV / ("Scripts" if os.name == "nt" else "bin")


def run(tool, *arguments, cwd=ROOT, env=None):
    """Run a tool of the environment, and leave with its status if it fails."""
    with subprocess.Popen([str(TOOLS / tool), *map(str, arguments)], cwd=cwd, env=env) as process:
        while process.returncode is None:
            try:
                process.wait()
            except KeyboardInterrupt:  # The tool got it too, and may be saving a trial.
                continue
    if process.returncode:
        sys.exit(process.returncode)


def install(extras=""):
    """Install the project with these extras, unless that was done for this pyproject.toml."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    stamp = VENV / f"installed{extras}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing hman-control{extras} into {VENV}", flush=True)
    if not any(TOOLS.glob("pip*")):
        venv.create(VENV, with_pip=True)
    run("python", "-m", "pip", "install", "--quiet", "--editable", f".{extras}")
    stamp.write_text(wanted)


def demo(*arguments):
    install()
    run("hman", "demo", *arguments, cwd=None)


def test(*arguments):
    install("[dev]")
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    if arguments:
        run("pytest", *arguments, env=env)
        return
    run("pytest", "-q", "-m", "not realtime", "-n", "auto", "--dist", "worksteal", env=env)
    run("pytest", "-q", "-m", "realtime", env=env)


def lint():
    install("[dev]")
    run("ruff", "check", ".")
    run("ruff", "format", "--check", ".")
    run("lint-imports")
    run("mypy")
    run("mypy", "--platform", "win32", "--cache-dir", ".mypy_cache/win32")


def bench(script, *arguments):
    install("[dev,bench]")
    run("python", ROOT / "scripts" / f"{Path(script).stem}.py", *arguments, cwd=None)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036 - this may be started by any Python
        sys.exit("hman-control needs Python 3.11 or later")
    jobs = {"demo": demo, "test": test, "lint": lint, "bench": bench}
    if len(sys.argv) < 2 or sys.argv[1] not in jobs or sys.argv[1:] == ["bench"]:
        sys.exit(__doc__)
    jobs[sys.argv[1]](*sys.argv[2:])
