"""Tables of options. The CLI, the API, the wire, protocols and the page all read them from here."""

from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args, get_origin

import msgspec

from hman_drivers.errors import InputError
from hman_drivers.keys import checked_keys, one_of
from hman_drivers.profile import SettingsTable


class Help(NamedTuple):
    """What users are told of an option. It stands last in the option's annotation."""

    text: str
    metavar: str | None = None
    live: bool = False
    """Whether the option can change while a trial runs."""


class Option(NamedTuple):
    """One key of a table, with its bounds in its annotation."""

    name: str
    annotation: Any
    default: Any
    help: Help

    @property
    def plain_type(self) -> Any:
        """The type without its bounds or choices, for a parser that leaves those to the table."""
        return _unbounded(self.annotation)

    def checked(self, value: object) -> Any:
        """Return a value as the table holds it, or refuse it in words."""
        value = _builtin(value)
        try:
            checked = msgspec.convert(value, self.annotation)
            msgspec.json.encode(checked)
        except msgspec.ValidationError:
            # This is slower, but it takes any letter case, and words the error for a person.
            return checked_keys({self.name: value}, {self.name: self.annotation})[self.name]
        except UnicodeError:
            raise InputError(f"{self.name} has bytes that are not text") from None
        return checked


class OptionTable(SettingsTable, frozen=True):
    """A table that checks every value when it is made, however it is made."""

    def __post_init__(self) -> None:
        for name, option in options_of(type(self)).items():
            if (value := getattr(self, name)) is not option.default:
                msgspec.structs.force_setattr(self, name, option.checked(value))

    def changed(self, **changes: object) -> Self:
        """Return this table with changes, all checked."""
        known = options_of(type(self))
        named = {
            key if key in known else one_of("key", key, known): changes[key] for key in changes
        }
        return type(self)(**msgspec.structs.asdict(self) | named)

    @classmethod
    def taken_from(cls, options: dict[str, Any]) -> Self:
        """Return the table of those `options` that are its own."""
        return cls(**{name: options[name] for name in options_of(cls) if name in options})


@cache
def options_of(*tables: type[OptionTable]) -> dict[str, Option]:
    """Return the options of some tables by name, in the order in which they are declared."""
    return {
        field.name: Option(
            field.name,
            field.type,
            field.default if field.default_factory is msgspec.NODEFAULT else {},
            field.type.__metadata__[-1],
        )
        for table in tables
        for field in msgspec.structs.fields(table)
    }


def _builtin(value: Any) -> object:
    """Return NumPy's numbers, such as a sweep of exponents yields, as Python's own types."""
    if isinstance(value, dict):
        return {key: _builtin(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_builtin(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _unbounded(annotation: Any) -> Any:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _unbounded(parts[0])
    if origin is Literal:
        return str
    if origin is tuple:
        return origin[tuple(map(_unbounded, parts))]
    if type(None) in parts:
        return _unbounded(parts[0]) | None
    return annotation
