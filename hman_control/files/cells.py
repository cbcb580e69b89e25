"""Single cells of a text table."""

import math
import re
from statistics import median

MISSING = re.compile(r"|n/?a|null|none|--?|#(n/a|div/0!|value!|num!|ref!)", re.IGNORECASE)
CLOCK = re.compile(r"(?:(\d+):)?(\d\d?):(\d\d(?:\.\d+)?)")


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


def is_number(cell: str) -> bool:
    """Say whether a cell holds a number, and so is neither text nor missing."""
    value = parse_cell(cell)
    return value is not None and not math.isnan(value)


def is_comment(cells: list[str]) -> bool:
    """Say whether a row starts with # or %, other than as a spreadsheet's error."""
    return bool(cells) and cells[0].startswith(("#", "%")) and not MISSING.fullmatch(cells[0])


def looks_cut_off(last: str, earlier: list[str]) -> bool:
    """Say whether a file's unterminated last line is the start of a row that a program wrote."""
    rows = [re.split(r"\s*[,;|]\s*|\s+", line.strip()) for line in [*earlier[-100:], last]]
    *others, cells = [row for row in rows[:-1] if any(map(is_number, row))] + rows[-1:]
    if not others:
        return False
    if len(cells) < min(map(len, others)):
        return True
    endings = [row[-1] for row in others if is_number(row[-1])]
    if len(endings) < len(others):
        return False
    if not is_number(cells[-1]) or re.search(r"[eE][-+]\d$", cells[-1]):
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
