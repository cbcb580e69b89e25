"""A file that only ever grows by whole rows."""

import os
from contextlib import suppress
from pathlib import Path


class AppendFile:
    """Unbuffered, so that what was appended outlives the process."""

    def __init__(self, path: Path, overwrite: bool) -> None:
        self._file = path.open("wb" if overwrite else "xb", buffering=0)
        self._size = 0

    def append(self, rows: bytes) -> None:
        """Add all of `rows` or, raising `OSError`, none of them."""
        left = memoryview(rows)
        try:
            while left:
                left = left[os.write(self._file.fileno(), left) :]
        except OSError:
            with suppress(OSError):
                self._file.truncate(self._size)
                self._file.seek(self._size)
            raise
        self._size += len(rows)

    def sync(self) -> None:
        """Have the disk hold what was appended, against a power cut."""
        os.fsync(self._file.fileno())

    def close(self) -> None:
        """Close the file."""
        self._file.close()
