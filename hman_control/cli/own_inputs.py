"""The check, made before every command, that none of its outputs is one of its inputs."""

from collections.abc import Mapping
from pathlib import Path

from hman_control.files.writing import require_apart

OUTPUTS = ("log", "out", "report", "save_adapted", "write_profile")
NAME_OR_FILE = ("curve", "names", "robot", "model")
"""Arguments that are text, because they can be a built-in's name as well as a file's."""


def require_inputs_spared(arguments: Mapping[str, object]) -> None:
    """Refuse arguments under which a command would write over a file that it reads."""
    outputs: list[Path] = []
    inputs: list[Path] = []
    for name, given in arguments.items():
        for value in given if isinstance(given, list | tuple) else [given]:
            if isinstance(value, Path):
                (outputs if name in OUTPUTS else inputs).append(value)
            elif isinstance(value, str) and name in NAME_OR_FILE:
                inputs += [Path(value), Path(value.rpartition("#")[0])]  # As in drawing.svg#id.
    for output in outputs:
        require_apart(output, inputs)
