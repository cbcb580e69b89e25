"""Learning a model from a person's traces."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Literal, get_args

from hman_control.curves.curve import Curve
from hman_control.files.curves import load_curve
from hman_control.files.traces import TraceSource
from hman_control.files.trials.sources import open_source
from hman_control.files.writing import PathLike
from hman_control.learning.demonstration import demonstration
from hman_control.learning.paper.model import PaperModel
from hman_control.learning.paper.network import Activation
from hman_control.learning.style.model import StyleModel
from hman_control.learning.style.training import train_style
from hman_drivers.errors import InputError, UnknownNameError

Method = Literal["style", "paper"]


def train(
    traces: "TraceSource | Sequence[TraceSource]",
    curve: Curve | PathLike | Sequence[Curve | PathLike] | None = None,
    *,
    method: Method = "style",
    activation: Activation | None = None,
    c_and_lambda: tuple[float, float] | None = None,
    columns: str | Sequence[str | int] | None = None,
    time_unit: str | None = None,
    length_unit: str | None = None,
) -> StyleModel | PaperModel:
    """Return the model of the person who made one trace, or a list of them.

    `curve` is the one that all of them follow, or a list with one for each; by default each trial
    has its own. Where they start and which way they run is found, and only a trial's steady part
    counts. `activation` and `c_and_lambda`, which are otherwise Gaussian and tuned, belong to the
    paper's method. The remaining arguments are those of `read_trace`.
    """
    if method not in get_args(Method):
        raise UnknownNameError("method", method, get_args(Method))
    if method != "paper" and (activation, c_and_lambda) != (None, None):
        raise InputError("the activation, c and λ can be set only for --method paper")
    sources = _listed(traces)
    named = [None if each is None else load_curve(each) for each in _listed(curve)]
    if not sources or len(named) not in (1, len(sources)):
        raise InputError(
            f"give one curve for all the traces, or one for each: there are {len(sources)} traces "
            f"and {len(named)} curves"
        )
    read, curves = [], []
    for given, template in zip(sources, named * (len(sources) // len(named)), strict=True):
        source = open_source(given, columns, time_unit, length_unit)
        if (traced := source.curve(template)) is None:
            raise InputError(
                f"{source.trace.name} is not a trial, so its curve is unknown: name it with --curve"
            )
        read.append(source.steady())
        curves.append(traced)
    # This also refuses, for either method, a trace that does not follow its curve.
    demonstrations = [demonstration(*pair) for pair in zip(read, curves, strict=True)]
    if method == "style":
        return train_style(demonstrations)
    from hman_control.learning.paper.training import train_paper

    return train_paper(read, curves, activation=activation or "gaussian", c_and_lambda=c_and_lambda)


def _listed(given: Any) -> list[Any]:
    """Return the sources in a list or tuple. One that holds rows or columns of numbers is one."""
    if not isinstance(given, list | tuple):
        return [given]
    try:
        is_numbers = isinstance(given[0][0], Real)
    except (TypeError, LookupError):
        is_numbers = False
    return [given] if is_numbers else list(given)
