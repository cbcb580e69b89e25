"""Cells and tables of delimited text, as programs, spreadsheets and people write it."""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from statistics import median
from typing import TextIO

import numpy as np

from hman_control.arrays import Array
from hman_control.files.reading import MEGABYTE, opened
from hman_drivers.errors import InputError

MISSING = re.compile(r"|n/?a|null|none|--?|#(n/a|div/0!|value!|num!|ref!)", re.IGNORECASE)
CLOCK = re.compile(r"(?:(\d+):)?(\d\d?):(\d\d(?:\.\d+)?)")

LARGEST_FILE, LONGEST_LINE, MOST_COLUMNS = 2000 * MEGABYTE, 100_000, 1000
HEAD_LINES, BLOCK_LINES = 200, 10_000
SEPARATORS = ("\t", ";", ",", "|", " ")
"""In order of preference: where two fit, the commas are decimal commas."""


def parse_cell(cell: str) -> float | None:
    """Return a cell's number, NaN if it is missing, or None if it is text.

    A decimal comma is a point, and a stopwatch's 1:02.5 is 62.5.
    """
    try:
        return float(cell)
    except ValueError:
        if MISSING.fullmatch(cell):
            return math.nan
    cell = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").removeprefix("'")
    if clock := CLOCK.fullmatch(cell):
        return 3600 * float(clock[1] or 0) + 60 * float(clock[2]) + float(clock[3])
    try:
        return float(cell)
    except ValueError:
        return None


def _is_number(cell: str) -> bool:
    """Say whether a cell holds a number, and so is neither text nor missing."""
    value = parse_cell(cell)
    return value is not None and not math.isnan(value)


def _is_comment(cells: list[str]) -> bool:
    """Say whether a row starts with # or %, other than as a spreadsheet's error."""
    return bool(cells) and cells[0].startswith(("#", "%")) and not MISSING.fullmatch(cells[0])


def _looks_cut_off(last: str, earlier: list[str]) -> bool:
    """Say whether a file's unterminated last line is the start of a row that a program wrote."""
    rows = [re.split(r"\s*[,;|]\s*|\s+", line.strip()) for line in [*earlier[-100:], last]]
    *others, cells = [row for row in rows[:-1] if any(map(_is_number, row))] + rows[-1:]
    if not others:
        return False
    if len(cells) < min(map(len, others)):
        return True
    endings = [row[-1] for row in others if _is_number(row[-1])]
    if len(endings) < len(others):
        return False
    if not _is_number(cells[-1]) or re.search(r"[eE][-+]\d$", cells[-1]):
        return True
    digits = [len(cell.partition(".")[2]) for cell in endings]
    # Nobody types five decimals, nor a hundred rows. Past nine decimals, only a lost exponent
    # would matter, and that shows in the magnitude.
    if median(digits) < 5 and not (len(digits) >= 100 and min(digits) == max(digits)):
        return False
    largest = max(abs(parse_cell(cell) or 0) for cell in endings)
    shorter = len(cells[-1].partition(".")[2]) < min(median(digits), 9)
    return shorter or abs(parse_cell(cells[-1]) or 0) > max(10 * largest, 0.99)


def inert(text: str) -> str:
    """Return a user's text on one line, such that no spreadsheet takes it for a formula."""
    # Where semicolons separate cells, a spreadsheet starts a new one after each.
    parts = " ".join(text.split()).split(";")
    return ";".join(
        f"'{part}" if part.lstrip(' "').startswith(tuple("=+-@")) else part for part in parts
    )


@dataclass
class NumericTable:
    """Numeric columns, with NaN for a cell that is empty or holds text."""

    source: str
    names: list[str]
    """Empty strings where the table has no header."""
    columns: list[Array]
    lines: Array | None = None
    """The line of the file that each row came from."""
    text: dict[int, str] = field(default_factory=dict)
    """For each column that holds any text, where the first is and what it says."""
    title: list[str] = field(default_factory=list)
    """The lines above the header."""

    def where(self, row: int) -> str:
        """Name a row as its user sees it."""
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]:.0f}"


def read_table(path: Path, appended: bool | None = False) -> NumericTable:
    """Read a CSV or TSV file.

    A file that was `appended` to row by row may end in mid-row, and a last line with no newline
    is then left out. With None, that line is left out only if it looks cut off.
    """
    with opened(path, LARGEST_FILE, text=True) as file:
        lines = _lines(file, path, appended)
        head = list(islice(lines, HEAD_LINES))
        try:
            separator, start = _layout(head, path)
            table = _header(head, start, separator, path)
            _fill(table, chain(head[start:], lines), start + 1, separator)
        except csv.Error as error:
            raise InputError(f"{path} is not a CSV file: {error}") from None
    return table


def _lines(file: TextIO, path: Path, appended: bool | None) -> Iterator[str]:
    earlier: list[str] = []
    while text := file.read(MEGABYTE):
        text += (rest := file.readline(LONGEST_LINE))
        # A power cut can leave zeros where the last rows should be.
        *lines, last = text.rstrip("\0").split("\n")
        if "\0" in text.rstrip("\0"):
            raise InputError(f"{path} is not UTF-8 text: save it as CSV, in UTF-8")
        if max(len(rest.rstrip("\0")), len(last), *map(len, lines)) >= LONGEST_LINE:
            raise InputError(f"{path} has a line of over {LONGEST_LINE} characters")
        yield from lines
        earlier = (earlier + lines[-HEAD_LINES:])[-HEAD_LINES:]
        if last and not (_looks_cut_off(last, earlier) if appended is None else appended):
            yield last


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = re.sub(r"\s+(?=[(\[])", "", line.strip().replace("\t", " "))
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _is_data(cells: list[str]) -> bool:
    return not _is_comment(cells) and sum(map(_is_number, cells)) >= 2


def _layout(head: list[str], path: Path) -> tuple[str, int]:
    """Return the separator that makes the most rows of numbers, and the first such row."""
    rows = {sep: [_split(line, sep) if sep in line else [] for line in head] for sep in SEPARATORS}
    data = {sep: [i for i, row in enumerate(rows[sep]) if _is_data(row)] for sep in SEPARATORS}
    most = max(map(len, data.values()))
    if most == 0:
        raise InputError(f"{path} has no rows of numbers in two or more columns near its top")
    separator = next(sep for sep in SEPARATORS if len(data[sep]) >= 0.7 * most)
    split, numeric = rows[separator], data[separator]
    start = numeric[0]
    # Settings above the header can hold numbers too, so the table starts below the last wide
    # row of names that has most of the numbers after it.
    for index in range(numeric[(len(numeric) - 1) // 2], numeric[0], -1):
        names = [cell for cell in split[index] if cell]
        if len(names) >= 2 and not any(map(_is_number, names)) and not _is_comment(names):
            is_missing = all(math.isnan(parse_cell(name) or 0) for name in names)
            if not is_missing and split[index] not in split[: numeric[0]]:
                start = next(i for i in numeric if i > index)
                break
    if (
        split[start] == [str(i) for i in range(len(split[start]))]
        and len(split[start]) > 2
        and start + 1 < len(head)
    ):
        return separator, start + 1  # How pandas heads columns that have no names.
    # A first row with a gap or a slip in it is still a row.
    while start and len(above := split[start - 1]) == len(split[start]) and not _is_comment(above):
        if not any(map(_is_number, above)):
            break
        start -= 1
    return separator, start


def _header(head: list[str], start: int, separator: str, path: Path) -> NumericTable:
    """Return an empty table with the names, and any row of units, found above the numbers."""
    first = _split(head[start], separator)
    if len(first) > MOST_COLUMNS:
        raise InputError(f"{path} has over {MOST_COLUMNS} columns: put each sample in a row")
    above = [_split(line.lstrip("#% "), separator) for line in head[:start]]
    worded = [row for row in above if sum(parse_cell(cell) is None for cell in row) >= 2]
    names = worded[-1] if worded else []
    unit = re.compile(r"[(\[]?(|[mcuµ]?m|[muµn]?s|sec|seconds|N|-|m/s)[)\]]?", re.IGNORECASE)
    if len(worded) > 1 and sum(bool(cell and unit.fullmatch(cell)) for cell in names) >= 2:
        units = [cell.strip("()[]") for cell in names] + [""] * len(worded[-2])
        pairs = zip(worded[-2], units, strict=False)
        names = [f"{a} ({b})" if b and not a.endswith((")", "]")) else a for a, b in pairs]
    if names and len(first) == len(names) + 1 and first[-1] and not _is_number(first[0]):
        names = ["", *names]  # R writes row names without a heading.
    return NumericTable(str(path), names or [""] * len(first), [], title=head[:start])


def _fill(table: NumericTable, lines: Iterator[str], number: int, separator: str) -> None:
    blocks = []
    while block := list(islice(lines, BLOCK_LINES)):
        numbers = np.arange(number, number + len(block), dtype=float)
        values = _read_plain(table, block, number, separator)
        if values is None:
            values, kept = _read_cell_by_cell(table, block, number, separator)
            numbers = numbers[kept]
        blocks.append([*(column.copy() for column in values.T), numbers])
        number += len(block)
    *table.columns, table.lines = (np.concatenate(parts) for parts in zip(*blocks, strict=True))


def _read_plain(table: NumericTable, block: list[str], number: int, separator: str) -> Array | None:
    """Read a block in compiled code, or return None if any row is out of the ordinary."""
    first = _split(block[0], separator)
    if len(first) != len(table.names) or not _is_data(first):
        return None
    numeric = [i for i, cell in enumerate(first) if parse_cell(cell) is not None]
    layout = [(str(i), float if i in numeric else "U1") for i in range(len(first))]
    delimiter = None if separator == " " else separator
    text = "\n".join(block) + "\n"
    if separator != ",":
        text = text.replace(",", ".")
    if delimiter:
        for after in (delimiter, delimiter, "\n"):  # Twice, because runs of empty cells overlap.
            text = text.replace(delimiter + after, f"{delimiter}nan{after}")
    try:
        rows = np.loadtxt(text.split("\n"), layout, None, delimiter, quotechar='"', ndmin=1)
    except ValueError:
        return None
    if len(rows) != len(block):
        return None
    values = np.full((len(first), len(block)), np.nan)
    for i, cell in enumerate(first):
        if i in numeric:
            values[i] = rows[str(i)]
        else:
            table.text.setdefault(i, f"line {number} has {cell[:40]!r}")
    return values.T


def _read_cell_by_cell(
    table: NumericTable, block: list[str], number: int, separator: str
) -> tuple[Array, list[int]]:
    width = len(table.names)
    values, kept = np.full((len(block), width), np.nan), []
    for index, line in enumerate(block):
        cells = _split(line, separator)
        if not any(cells) or _is_comment(cells) or cells == table.names:
            continue
        if any(map(_is_number, cells[width:])):
            raise InputError(
                f"{table.source}: line {number + index} has {len(cells)} cells, not {width}. "
                "With decimal commas, separate the cells with semicolons"
            )
        row = [parse_cell(cell) for cell in cells[:width]]
        for i, value in enumerate(row):
            if value is None and i not in table.text:
                table.text[i] = f"line {number + index} has {cells[i][:40]!r}"
        values[index, : len(row)] = row
        kept.append(index)
    return values[kept], kept
