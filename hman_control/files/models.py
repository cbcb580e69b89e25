"""Models as versioned JSON files."""

import os

import msgspec

from hman_control.files.reading import MEGABYTE, read_bytes
from hman_control.files.writing import PathLike, write_atomically
from hman_control.learning.generator import Model
from hman_control.learning.style.model import StyleModel


def load_model(source: Model | PathLike) -> Model:
    """Return the model in a file. A model itself passes through."""
    if not isinstance(source, str | os.PathLike):
        return source
    return msgspec.json.decode(read_bytes(source, 5 * MEGABYTE), type=StyleModel)


def save_model(model: Model, path: PathLike, force: bool = False) -> None:
    """Write a model's file."""
    write_atomically(path, msgspec.json.encode(model), force)
