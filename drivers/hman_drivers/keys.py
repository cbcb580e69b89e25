"""Checking the tables that people type, with errors that name the place, the key and the cure."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from hman_drivers.errors import InputError, located, require_not_newer

Checked = TypeVar("Checked", bound=msgspec.Struct)


def shown(value: object) -> str:
    """Return a value as a message quotes it: escaped, and cut short."""
    text = str(value).lower() if isinstance(value, bool) else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def one_of(kind: str, name: object, valid: Collection[str], place: str = "") -> str:
    """Return the valid name that `name` spells, in any case and with - or _, or refuse it."""
    spellings = {_spelling(each): each for each in valid}
    spelt = _spelling(str(name)[:100])
    if isinstance(name, str) and spelt in spellings:
        return name if name in valid else spellings[spelt]
    # The usual slip is to leave the unit off.
    near = [each for each in spellings if each.startswith(f"{spelt}_")]
    near = get_close_matches(spelt, near or spellings, 1, 0.0 if near else 0.7)
    hint = f" (did you mean {spellings[near[0]]}?)" if near else ""
    choices = f"choose from {', '.join(valid)}" if valid else "there is none to choose from"
    raise InputError(f"{place and f'{place}: '}unknown {kind} {shown(name)}{hint}: {choices}")


def types_of(struct: type[msgspec.Struct]) -> dict[str, Any]:
    """Return the annotation of each of a struct's keys."""
    return {field.name: field.type for field in msgspec.structs.fields(struct)}


def checked_keys(
    table: object, types: Mapping[str, Any], place: str = "", above: Collection[str] = ()
) -> dict[str, Any]:
    """Return the keys that `table` gives, each converted to its annotation in `types`.

    `above` holds the keys of the table that this one is in.
    """
    if not isinstance(table, Mapping):
        raise InputError(f"{place} must be a table of keys, not {shown(table)}")
    checked: dict[str, Any] = {}
    for typed, value in table.items():
        if typed not in types and (home := _home_of(typed, types, above)):
            raise InputError(f"{place and f'{place}: '}the key {typed} belongs {home}")
        key = one_of("key", typed, types, place)
        inner = f"{place}.{key}" if place else key
        if key in checked:
            raise InputError(f"{inner} is given twice")
        checked[key] = _checked_value(value, types[key], inner, types)
    return checked


def checked_table(
    table: object, struct: type[Checked], place: str = "", above: Collection[str] = ()
) -> Checked:
    """Return `table` as a `struct`."""
    keys = checked_keys(table, types_of(struct), place, above)
    with located(place):
        for field in msgspec.structs.fields(struct):
            if field.required and field.name not in keys:
                wanted = _described(inspect.type_info(field.type))
                raise InputError(f"the key {field.name} is missing: give {wanted}")
        return struct(**keys)


def _spelling(name: str) -> str:
    return name.strip().casefold().replace("-", "_").replace(" ", "_")


def _home_of(key: str, types: Mapping[str, Any], above: Collection[str]) -> str | None:
    """Say where a key belongs that was typed on the wrong side of a [heading]."""
    if key in above:
        return "above the first [heading]"
    for name, annotation in types.items():
        if key in getattr(annotation, "__struct_fields__", ()):
            return f"under [{name}]"
    return None


def _checked_value(value: object, annotation: Any, place: str, above: Collection[str]) -> Any:
    kind = inspect.type_info(annotation)
    for option in kind.types if isinstance(kind, inspect.UnionType) else (kind,):
        if isinstance(option, inspect.StructType) and isinstance(value, Mapping):
            return checked_table(value, option.cls, place, above)
    if place == "format_version":
        require_not_newer("it", value, known=1)
    try:
        return msgspec.convert(_respelt(value, kind, place), annotation)
    except msgspec.ValidationError:
        given = "the text " * isinstance(value, str) + shown(value)
        raise InputError(f"{place} must be {_described(kind)}, not {given}") from None


def _respelt(value: object, kind: inspect.Type, place: str) -> object:
    """Return a value with each choice in it as the code spells it."""
    match kind, value:
        case inspect.LiteralType(values=(str(), *_) as choices), str():
            return one_of("choice", value, [str(choice) for choice in choices], place)
        case inspect.VarTupleType(item_type=inspect.LiteralType() as item), list(items):
            return [_respelt(each, item, place) for each in items]
    return value


def _described(kind: inspect.Type) -> str:
    match kind:
        case inspect.UnionType(types):
            return " or ".join(_described(t) for t in types if not isinstance(t, inspect.NoneType))
        case inspect.IntType(ge=low, le=high) | inspect.FloatType(ge=low, le=high):
            noun = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
            if low is None:
                return noun
            return f"{noun} of {low} or more" if high is None else f"{noun} from {low} to {high}"
        case inspect.LiteralType(values):
            return " or ".join(map(shown, values))
        case inspect.BoolType():
            return "true or false"
        case inspect.StrType(max_length=most):
            return "text in quotes" + (f" of up to {most} characters" if most else "")
        case inspect.TupleType(items):
            each = " and ".join(dict.fromkeys(map(_described, items)))
            return f"a list of {len(items)} in [ ], each {each}"
        case inspect.DictType(value_type=inspect.UnionType() as value):
            return f"a table of keys, each {_described(value)}"
        case inspect.CollectionType(item_type=item):
            return f"a list in [ ], each {_described(item)}"
    return "a table of keys"
