"""Copying a script's own objects to the servo, which cannot import their classes and functions."""

import io
import marshal
import pickle
import sys
from contextlib import ExitStack
from types import CodeType
from typing import Any

import cloudpickle

from hman_control.control.plugins import Origin, PluginError


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A cloudpickle that keeps the file names in code, and never shares a class with its copy."""

    def reducer_override(self, content: Any) -> Any:
        if isinstance(content, CodeType):
            return marshal.loads, (marshal.dumps(content),)
        parts = super().reducer_override(content)
        if isinstance(content, type) and isinstance(parts, tuple) and len(parts) > 2:
            # This argument is the key by which the process would find the original class again.
            make, (*arguments, _, extra), *rest = parts
            return make, (*arguments, None, extra), *rest
        return parts


class Packed:
    """A snapshot of an object. It can be pickled, and each call of it gives a fresh copy."""

    def __init__(self, origin: Origin, content: object) -> None:
        self._path, buffer = list(sys.path), io.BytesIO()
        with ExitStack() as stack:
            # The lab's own module goes by value, so that each trial starts from the same state.
            registered = cloudpickle.list_registry_pickle_by_value()
            for name, module in list(sys.modules.items()):
                own = getattr(module, "__dict__", {}).get("__file__") == origin.file
                if own and name == module.__name__ and name not in registered:
                    cloudpickle.register_pickle_by_value(module)
                    stack.callback(cloudpickle.unregister_pickle_by_value, module)
            try:
                _Pickler(buffer).dump(content)
            except Exception as error:
                raise PluginError(f"{origin} cannot be copied to the servo: {error}") from None
        self._content = buffer.getvalue()

    def __call__(self) -> Any:
        """Return a copy of the object as it was."""
        sys.path += [each for each in self._path if each not in sys.path]
        return pickle.loads(self._content)
