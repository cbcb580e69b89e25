"""Which columns of a table hold time and position, and in what units."""

import re
from collections.abc import Sequence

import numpy as np

from hman_control.arrays import Array
from hman_control.files.tables import NumericTable
from hman_drivers.errors import InputError, UnknownNameError

TIME_UNITS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9, "min": 60.0}
LENGTH_UNITS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "in": 0.0254}
_SPELLINGS = {
    "s": "secs?|seconds?",
    "ms": "msecs?|millis|milliseconds?",
    "us": "μs|usecs?|micros|microseconds?",
    "ns": "nanoseconds?",
    "min": "minutes?",
    "m": "met(re|er)s?",
    "cm": "centimet(re|er)s?",
    "mm": "millimet(re|er)s?",
    "um": "μm|microns?|micromet(re|er)s?",
    "in": "inch|inches",
}
_PLACE = "(pos|position|coord|coordinate|hand|handle|cursor|pen|robot|p)"
_NAMES = {
    "t": "(elapsed|sample|trial)?(t|times?|timestamps?|zeit|temps|tiempo)|elapsed|",
    "x": f"{_PLACE}*x{_PLACE}*",
    "y": f"{_PLACE}*y{_PLACE}*",
}


def unit_named(spelling: str) -> str:
    """Return a unit's symbol, or the spelling itself if it is no known unit."""
    word = spelling.strip().casefold()
    return next((unit for unit, forms in _SPELLINGS.items() if re.fullmatch(forms, word)), word)


def split_heading(heading: str) -> tuple[str, str | None]:
    """Return the bare name and the unit in headings like `Pos X (mm)`, `x_mm` or `timeMs`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", heading[:200]).casefold()
    if bracket := re.fullmatch(r"(.*)[(\[](?:in )?(.+)[)\]]\s*", spaced):
        return re.sub(r"[\W_]", "", bracket[1]), unit_named(bracket[2])
    words = re.findall(r"[^\W_]+", spaced)
    if words and unit_named(words[-1]) in _SPELLINGS:
        return "".join(word for word in words[:-1] if word != "in"), unit_named(words[-1])
    return "".join(words), None


def find_columns(
    table: NumericTable, roles: str, chosen: str | Sequence[str | int] | None = None
) -> list[int]:
    """Return the column for each of `roles`, "txy" or "xy": as `chosen`, or else by heading."""
    if chosen is None:
        return [_by_role(table, role, roles) for role in roles]
    wanted = chosen.split(",") if isinstance(chosen, str) else chosen
    found = [_by_choice(table, str(choice).strip()) for choice in wanted]
    if len(set(found)) != len(roles) or len(found) != len(roles):
        raise InputError("--columns takes three different names or numbers: time,x,y")
    return found


def column_in_si(
    table: NumericTable, index: int, role: str, given: str | None
) -> tuple[Array, str | None]:
    """Return a column in seconds or metres, and the unit that its heading or the user stated."""
    kind, units = ("time", TIME_UNITS) if role == "t" else ("length", LENGTH_UNITS)
    if index in table.text:
        raise InputError(f"{table.source}: {table.text[index]} where {role} should be a number")
    heading = table.names[index]
    headed = split_heading(heading)[1]
    unit = headed if given is None else unit_named(given)
    if given is not None and unit not in units:
        raise UnknownNameError(f"{kind} unit", given, units)
    if unit is not None and unit not in units:
        raise InputError(
            f"{table.source}: the unit of {heading!r} is none of {', '.join(units)}: convert it"
        )
    if headed in units and headed != unit:
        raise InputError(f"{table.source}: {heading!r} contradicts --{kind}-unit {given}")
    return table.columns[index] * units[unit] if unit else table.columns[index], unit


def positions_in_si(
    table: NumericTable, x: int, y: int, given: str | None
) -> tuple[Array, str | None]:
    """Return two columns as rows of x, y in metres, and the unit that was stated for x."""
    xs, x_unit = column_in_si(table, x, "x", given)
    ys, y_unit = column_in_si(table, y, "y", given)
    if None in (x_unit, y_unit) and {x_unit, y_unit} - {None, "m"}:
        raise InputError(f"{table.source} gives a unit for only one of x and y: head both with it")
    return np.column_stack([xs, ys]), x_unit


def _by_role(table: NumericTable, role: str, roles: str) -> int:
    hint = "name them with --columns TIME,X,Y" if "t" in roles else "head two of them x,y"
    if not any(table.names):
        filled = [i for i, column in enumerate(table.columns) if not np.isnan(column).all()]
        if len(filled) == len(roles):
            return filled[roles.index(role)]
        raise InputError(
            f"{table.source} has no header and {len(filled)} columns of numbers, not "
            f"{','.join(roles)}: {hint.replace('name', 'number')}"
        )
    parts = [split_heading(name) for name in table.names]
    exact = [i for i, (name, _) in enumerate(parts) if name == role]
    found = exact or [
        i
        for i, (name, unit) in enumerate(parts)
        if re.fullmatch(_NAMES[role], name) and (name or unit in TIME_UNITS)
    ]
    if len(found) != 1:
        problem = "several columns that could be" if found else "no column for"
        raise InputError(f"{table.source} has {problem} {role} among {_listed(table)}: {hint}")
    return found[0]


def _by_choice(table: NumericTable, choice: str) -> int:
    for found in (
        [i for i, name in enumerate(table.names) if name and name == choice],
        [i for i in range(len(table.names)) if str(i + 1) == choice],
        [i for i, name in enumerate(table.names) if name and name.casefold() == choice.casefold()],
        [i for i, name in enumerate(table.names) if split_heading(name)[0] == _bare(choice)],
    ):
        if len(found) == 1:
            return found[0]
    raise InputError(f"{table.source} has no single column {choice!r} among {_listed(table)}")


def _bare(choice: str) -> str | None:
    return split_heading(choice)[0] or None


def _listed(table: NumericTable) -> str:
    names = [repr(name[:40]) if name else str(i + 1) for i, name in enumerate(table.names)]
    return ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
