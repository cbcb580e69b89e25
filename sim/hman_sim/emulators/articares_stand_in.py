"""Compiling the assembly that stands in for the vendor's library."""

import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

from hman_drivers.errors import InputError

SOURCE = Path(__file__).with_name("ArticaresStandIn.cs")
ASSEMBLY_NAME = "ArticaresStandIn.dll"

Variant = Literal["13", "12", "13_comma", "12_comma", "13_position_only", "unknown"]
_SYMBOLS: dict[Variant, str] = {
    "13": "ARGUMENTS_13",
    "12": "ARGUMENTS_12",
    "13_comma": "ARGUMENTS_13,DECIMAL_COMMA",
    "12_comma": "ARGUMENTS_12,DECIMAL_COMMA",
    "13_position_only": "ARGUMENTS_13,POSITION_ONLY",
    "unknown": "ARGUMENTS_14",
}


def find_compiler() -> str | None:
    """Return the path of Mono's C# compiler, or on Windows of the .NET Framework's."""
    if sys.platform == "win32":
        framework = Path(os.environ["WINDIR"], "Microsoft.NET", "Framework", "v4.0.30319")
        return shutil.which("csc", path=framework)
    return shutil.which("mcs")


@functools.cache
def compile_stand_in(variant: Variant) -> bytes:
    """Return the assembly for one generation of the interface."""
    compiler = find_compiler()
    if compiler is None:
        raise InputError("this emulator needs a C# compiler: install Mono (Debian's mono-devel)")
    with tempfile.TemporaryDirectory() as folder:
        assembly = Path(folder, ASSEMBLY_NAME)
        options = ["-target:library", "-langversion:5", f"-define:{_SYMBOLS[variant]}"]
        command = [compiler, *options, f"-out:{assembly}", str(SOURCE)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode:
            raise InputError(f"{compiler} cannot compile the stand-in: {done.stdout}{done.stderr}")
        return assembly.read_bytes()
