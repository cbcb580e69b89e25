"""Loading a lab's own force field or model, from FILE.py:NAME or from a script's own object.

This runs code. So it is reached only from the command line, a script, or a protocol given there:
never from a client's request, an upload or a stored trial.
"""

import dis
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, cast

import numpy as np
from msgspec.structs import replace

from hman_control.control.plugins import Field, FieldFunction, Origin, PluginError, PluginModel
from hman_control.control.speed_profiles import ConstantSpeed
from hman_control.files.copying import Packed
from hman_control.files.models import load_model
from hman_control.files.reading import MEGABYTE, read_text
from hman_control.files.writing import PathLike
from hman_control.learning.model import Model, TrainedModel
from hman_drivers.errors import InputError
from hman_drivers.keys import one_of, shown

_REFERENCE = re.compile(r"(?is)(.+\.py)(?::(\w+))?")
KEPT = "name", "file", "line", "parameters", "source", "helpers"
MOST_NUMBERS = 1000
"""A larger array is not kept among a plug-in's parameters."""


def names_code(source: object) -> bool:
    """Tell whether `source` is FILE.py:NAME, or a FILE.py that lacks its name."""
    return isinstance(source, str | os.PathLike) and bool(_REFERENCE.fullmatch(os.fspath(source)))


def load_field(source: Field | FieldFunction | PathLike, folder: Path = Path()) -> Field:
    """Return the field that FILE.py:NAME in `folder`, or a function or class, stands for."""
    if isinstance(source, Field):
        return source
    if callable(source):
        function, origin = source, _origin("field", source, "__call__")
        find: Callable[[], Any] = Packed(origin, source)
    else:
        function, origin, file = _from_file("field", source, folder, "__call__")
        find = partial(_run, file)
    if not callable(function) or (inspect.isclass(function) and "__call__" not in dir(function)):
        raise InputError(f"the field {origin.name} is not a function, or a class with __call__")
    try:
        parameters = list(inspect.signature(function).parameters.values())
        if not inspect.isclass(function):
            inspect.signature(function).bind_partial("tick")
            parameters = parameters[1:]
    except (TypeError, ValueError):
        raise InputError(f"{origin} must take the tick as its first argument") from None
    named = [
        each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    ]
    accepted = {each.name: each.default is each.empty for each in named}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters)
    defaults = _plain({each.name: each.default for each in named})
    origin = replace(origin, parameters=origin.parameters | defaults)
    return Field(origin, partial(_called_with, find), None if takes_any else accepted, {})


def fields_by_name(sources: Iterable[Any]) -> dict[str, Field]:
    """Load the fields that a server's clients may choose among."""
    fields: dict[str, Field] = {}
    for field in map(load_field, sources):
        if fields.setdefault(field.origin.name, field) is not field:
            raise InputError(f"two fields are called {field.origin.name}: rename one")
    return fields


def load_any_model(source: Model | PathLike, folder: Path = Path()) -> Model:
    """As `load_model`, which runs no code, and also for a lab's own class or object."""
    if isinstance(source, TrainedModel | PluginModel | ConstantSpeed):
        return source
    model: Any = source
    if names_code(source):
        model, origin, _ = _from_file("model", source, folder, "generator")
    elif isinstance(source, str | os.PathLike):
        return load_model(folder / source)
    elif hasattr(source, "generator"):
        origin = _origin("model", source, "generator")
    else:
        raise InputError(f"expected a model or the path of one, not {type(source).__name__}")
    if inspect.isclass(model) or (callable(model) and not hasattr(model, "generator")):
        try:
            inspect.signature(model).bind()
        except TypeError as error:
            raise InputError(f"{origin} is {error}: make one in its file, and name that") from None
        try:
            model = model()
        except (Exception, SystemExit) as error:
            origin.blame(error)
    if isinstance(model, TrainedModel):
        return model
    if not hasattr(model, "generator"):
        raise InputError(f"{origin} is no model: it has no method generator")
    origin = replace(origin, parameters=_plain(getattr(model, "__dict__", {})), return_lines=())
    return PluginModel(origin, model, partial(Packed, origin))


def plugin_record(origin: Origin) -> dict[str, Any]:
    """Return what a trial keeps of a plug-in. The file's folder is left out: it may name a user."""
    kept = {key: getattr(origin, key) for key in KEPT}
    return kept | {"file": Path(origin.file).name}


def _called_with(find: Callable[[], Any], keywords: dict[str, Any]) -> FieldFunction:
    found = find()
    if inspect.isclass(found):
        return cast(FieldFunction, found(**keywords))
    return cast(FieldFunction, partial(found, **keywords) if keywords else found)


def _from_file(role: str, source: Any, folder: Path, method: str) -> tuple[Any, Origin, Origin]:
    """Return the object that FILE.py:NAME names, its origin, and that of the file itself."""
    parts = _REFERENCE.fullmatch(os.fspath(source)) if names_code(source) else None
    if not (parts and parts[2]):
        raise InputError(f"name the {role} as FILE.py:NAME, not {shown(source)}")
    path = folder / parts[1]
    file = Origin(role, parts[2], str(path.absolute()), 1, read_text(path, MEGABYTE), {})
    found, helpers = _imported(file)
    file = replace(file, helpers=helpers)
    return (
        found,
        replace(
            _origin(role, found, method, file), name=file.name, source=file.source, helpers=helpers
        ),
        file,
    )


def _run(file: Origin) -> Any:
    """Return a fresh copy of the object that a file names."""
    found, helpers = _imported(file)
    if changed := [name for name, text in helpers.items() if text != file.helpers.get(name)]:
        raise PluginError(f"{changed[0]} has changed since {file} was loaded: start again")
    return found


def _imported(file: Origin) -> tuple[Any, dict[str, str]]:
    """Run a file's source as a new module. Return the object named, and its helpers' sources.

    A helper is a module beside the file that it imports. None stays imported, so none keeps state.
    """
    folder, before, helpers = Path(file.file).parent, set(sys.modules), {}
    module = ModuleType("hman_plugin_" + re.sub(r"\W", "_", Path(file.file).stem))
    module.__file__ = file.file
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    sys.modules[module.__name__] = module  # A dataclass looks its module up while it is defined.
    try:
        exec(compile(file.source or "", file.file, "exec", dont_inherit=True), vars(module))
    except SyntaxError as error:
        frames = [(error.filename or "", error.lineno)]
        raise PluginError(file.failed(f"has a syntax error ({error.msg})", frames)) from None
    except (Exception, SystemExit) as error:
        file.blame(error)
    finally:
        sys.modules.pop(module.__name__, None)
        for name in sorted(sys.modules.keys() - before):
            beside = folder.joinpath(*name.split("."))
            path = Path(getattr(sys.modules[name], "__file__", None) or "")
            if path in (beside.with_suffix(".py"), beside / "__init__.py") and name[:5] != "hman_":
                helpers[path.relative_to(folder).as_posix()] = read_text(path, MEGABYTE)
                del sys.modules[name]
    if not hasattr(module, file.name):
        own = [
            k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__
        ]
        meant = one_of(file.role, file.name, own, file.file)
        raise InputError(f"{file.file} has no {file.name}: did you mean {meant}?")
    return getattr(module, file.name), helpers


def _origin(role: str, found: Any, method: str, file: Origin | None = None) -> Origin:
    """Describe a function, or a class or object whose `method` does the work."""
    while isinstance(found, partial):
        found = found.func
    is_function = inspect.isroutine(found)
    defined = found if is_function or inspect.isclass(found) else type(found)
    function = inspect.unwrap(found if is_function else getattr(defined, method, found))
    owner = getattr(found, "__self__", None if defined is found else found)
    parameters, source = _plain(getattr(owner, "__dict__", {})), None
    with suppress(TypeError, ValueError):
        used = inspect.getclosurevars(function)
        parameters = _plain({**used.globals, **used.nonlocals}) | parameters
    with suppress(OSError, TypeError):
        source = inspect.getsource(defined)
    code = getattr(function, "__code__", None)
    if not isinstance(code, CodeType):
        return file or Origin(role, defined.__name__, "an unknown file", 1, source, parameters)
    returns = (each for each in dis.get_instructions(code) if each.opname.startswith("RETURN_"))
    lines = {line for each in returns if each.positions and (line := each.positions.lineno)}
    place = code.co_filename, code.co_firstlineno
    return Origin(role, defined.__name__, *place, source, parameters, tuple(sorted(lines)))


def _plain(values: dict[str, Any], depth: int = 3) -> dict[str, Any]:
    """Return those values that are numbers, short texts, small arrays or tables of those."""
    kept: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, str) and len(value) <= 200 and value.isprintable():
            kept[name] = value
        elif isinstance(value, dict) and depth and len(value) <= MOST_NUMBERS:
            kept[name] = _plain({str(key): item for key, item in value.items()}, depth - 1)
        elif isinstance(value, bool | int | float | list | tuple | np.generic | np.ndarray):
            with suppress(ValueError, TypeError):
                numbers = np.asarray(value)
                if numbers.dtype.kind in "biuf" and 0 < numbers.size <= MOST_NUMBERS:
                    kept[name] = numbers.tolist()
    return {name: value for name, value in kept.items() if not name.startswith("_")}
