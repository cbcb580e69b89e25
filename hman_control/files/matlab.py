"""MATLAB files as tables."""

import io
import math
from pathlib import Path
from typing import Any

import numpy as np

from hman_control.files.reading import MEGABYTE, read_bytes
from hman_control.files.tables import MOST_COLUMNS, NumericTable
from hman_drivers.errors import InputError

LARGEST_FILE, MOST_NUMBERS = 500 * MEGABYTE, 60_000_000
AUTHORS_ROWS = {0: "t", 5: "x", 6: "y"}
"""Where the paper's recordings keep time and position, in a matrix named `data`."""


def read_matlab(path: Path) -> NumericTable:
    """Read the matrix `data`, or else equally long vectors, or else the only matrix."""
    arrays = {}
    for name, value in _variables(path).items():
        for key, member in value.items() if isinstance(value, dict) else [(name, value)]:
            if isinstance(member, np.ndarray) and member.dtype.kind in "fiu" and member.size > 1:
                arrays[key] = member.astype(float, copy=False)
    matrices = {name: array for name, array in arrays.items() if array.ndim == 2}
    vectors = {name: array for name, array in arrays.items() if array.ndim == 1}
    longest = max(map(len, vectors.values()), default=0)
    series = {name: vector for name, vector in vectors.items() if len(vector) == longest}
    if "data" not in matrices:
        for name, matrix in matrices.items():
            if sorted(matrix.shape) == [2, longest]:  # Positions, beside a vector of times.
                x, y = matrix if len(matrix) == 2 else matrix.T
                prefix = "" if len(matrices) == 1 and "x" not in series else f"{name}_"
                series |= {f"{prefix}x": x, f"{prefix}y": y}
        if len(series) >= 3:
            return NumericTable(str(path), list(series), list(series.values()))
        if len(matrices) != 1:
            raise InputError(
                f"{path} needs vectors t, x and y, or one matrix, or a matrix named data. "
                f"Its numeric arrays are: {', '.join(list(arrays)[:20]) or 'none'}"
            )
    matrix = matrices["data" if "data" in matrices else next(iter(matrices))]
    channels = matrix if matrix.shape[0] <= matrix.shape[1] else matrix.T
    if len(channels) > MOST_COLUMNS:
        raise InputError(f"{path} has over {MOST_COLUMNS} channels: it is not a trace")
    # A matrix that was allocated ahead of the recording ends in zeros.
    channels = channels[:, : np.flatnonzero(np.any(channels, axis=0)).max(initial=-1) + 1]
    named = AUTHORS_ROWS if "data" in matrices and len(channels) >= 7 else {}
    return NumericTable(str(path), [named.get(i, "") for i in range(len(channels))], list(channels))


def _variables(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat, whosmat

    content: Any = io.BytesIO(read_bytes(path, LARGEST_FILE))
    try:
        sizes = [math.prod(shape) for _, shape, _ in whosmat(content)]
        if sum(sizes) <= MOST_NUMBERS:
            return dict(loadmat(content, simplify_cells=True))
    except NotImplementedError:
        raise InputError(f"{path} is in MATLAB's 7.3 format: save it with the -v7 flag") from None
    except Exception as error:  # SciPy raises a dozen kinds of error on a damaged file.
        raise InputError(f"{path} is not a readable MATLAB file: {error}") from None
    raise InputError(f"{path} holds over {MOST_NUMBERS:,} numbers: save the trace on its own")
