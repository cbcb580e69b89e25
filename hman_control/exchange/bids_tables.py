"""The tables that list a data set's participants, sessions and scans. They are only added to."""

import os
from collections.abc import Mapping
from pathlib import Path

from hman_control.exchange.bids_files import MISSING, as_json, tsv
from hman_control.files.reading import MEGABYTE, read_bytes, read_text
from hman_control.files.writing import write_atomically
from hman_drivers.errors import InputError

COLUMNS = {
    "code": "The participant's code in hman-control",
    "simulated": "Whether the simulator stood in for robot and person",
    "hand": "The hand that held the handle",
    "status": "How the trial ended, or that the operator rejected it",
}


def listed(path: Path, key: str) -> tuple[list[str], set[str]]:
    """Return a table's column names and the cells of its `key` column, or nothing if it is new."""
    if not os.path.lexists(path):
        return [], set()
    header, *rows = (
        line.split("\t") for line in read_text(path, 100 * MEGABYTE).splitlines() or [""]
    )
    if key not in header:
        raise InputError(f"{path} has no column {key}, between tabs: mend it, and export again")
    place = header.index(key)
    return header, {row[place].strip() for row in rows if len(row) > place}


def add_rows(path: Path, rows: list[Mapping[str, str]]) -> None:
    """Add the rows whose first value is new. A table that exists keeps its bytes and columns."""
    key = next(iter(rows[0]))
    header, known = listed(path, key)
    if not header:
        write_atomically(path, tsv([rows[0], *(row.values() for row in rows)]))
        described = {name: {"Description": COLUMNS[name]} for name in rows[0] if name in COLUMNS}
        if not os.path.lexists(path.with_suffix(".json")):
            write_atomically(path.with_suffix(".json"), as_json(described))
        return
    new = [[row.get(name, MISSING) for name in header] for row in rows if row[key] not in known]
    if new:
        content = read_bytes(path, 100 * MEGABYTE)
        newline = "\r\n" if b"\r\n" in content else "\n"
        try:
            with path.open("ab") as file:
                file.write(b"" if content.endswith(b"\n") else newline.encode())
                file.write(tsv(new, newline))
        except OSError as error:
            raise InputError(f"cannot add to {path}: {error.strerror}") from None
