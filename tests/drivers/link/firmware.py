"""The C module, compiled and given board hooks, behind the same interface as `SerialBoard`."""

import atexit
import ctypes as c
import functools
import shutil
import subprocess
import sys
import tempfile

import pytest

from tests.support import ROOT

SOURCE = ROOT / "drivers/firmware/hman_link.c"
STRICT = [
    "-std=c99",
    "-pedantic",
    "-Wall",
    "-Wextra",
    "-Wconversion",
    "-Wshadow",
    "-Wdouble-promotion",
    "-Werror",
]


class CSample(c.Structure):
    _fields_ = (
        ("micros", c.c_uint32),
        ("counts", c.c_int32 * 2),
        ("sensed", c.c_float * 2),
        ("sync", c.c_uint8),
        ("homed", c.c_bool),
        ("blocked", c.c_bool),
    )


SampleHook = c.CFUNCTYPE(None, c.POINTER(CSample))
DriveHook = c.CFUNCTYPE(None, c.c_float, c.c_float)
ReadHook = c.CFUNCTYPE(c.c_size_t, c.c_void_p, c.c_size_t)
WriteHook = c.CFUNCTYPE(None, c.c_void_p, c.c_size_t)


class CBoard(c.Structure):
    _fields_ = (
        ("sample", SampleHook),
        ("drive", DriveHook),
        ("read", ReadHook),
        ("write", WriteHook),
        ("tick_micros", c.c_uint32),
        ("has_force_sensor", c.c_bool),
        ("has_sync_input", c.c_bool),
    )


def compiler():
    if sys.platform == "win32" or not shutil.which("cc"):
        pytest.skip("the firmware's tests need a POSIX C compiler, cc")
    return "cc"


@functools.cache
def library():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    built = f"{folder}/hman_link.so"
    subprocess.run(
        [compiler(), *STRICT, "-O2", "-shared", "-fPIC", SOURCE, "-o", built], check=True
    )
    # PyDLL keeps the interpreter's lock, which every hook would otherwise have to win back.
    return c.PyDLL(built)


class FirmwareBoard:
    def __init__(self, first):
        self.sample, self.levels = first, None
        self.received, self.sent = bytearray(), bytearray()
        hooks = SampleHook(self.on_sample), DriveHook(self.on_drive)
        self.board = CBoard(*hooks, ReadHook(self.on_read), WriteHook(self.on_write), 1000, 1, 1)
        self.link = (c.c_uint64 * 128)()
        library().hman_link_init(self.link, c.byref(self.board))

    def tick(self, sample, received):
        self.sample, self.sent = sample, bytearray()
        self.received += received
        library().hman_link_tick(self.link)
        return self.levels, bytes(self.sent)

    def on_sample(self, pointer):
        pointer[0] = CSample(self.sample.micros % 2**32, *self.sample[1:])

    def on_drive(self, *levels):
        self.levels = levels

    def on_read(self, address, capacity):
        taken = bytes(self.received[:capacity])
        del self.received[:capacity]
        c.memmove(address, taken, len(taken))
        return len(taken)

    def on_write(self, address, count):
        self.sent += c.string_at(address, count)
