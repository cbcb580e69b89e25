"""A person's style, as it is stored."""

import math
from collections.abc import Sequence
from typing import Any, Self, get_args

import msgspec
import numpy as np
from msgspec.structs import asdict

from hman_control.analysis.power_law import PowerLaw
from hman_control.arrays import Array
from hman_control.curves.curve import Curve
from hman_control.learning.model import PathKind, TrainedModel
from hman_control.learning.style.generator import StyleGenerator
from hman_control.learning.style.network import Network, activations, inputs_along
from hman_control.learning.style.path import at_nodes, cycle, personal_path, smoothed
from hman_control.learning.style.prior import Prior, Terms
from hman_control.learning.style.variability import Variability, Wander
from hman_drivers.errors import InputError, UnknownNameError, require_range


class TrialReport(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One demonstration. Its file's name is left out, since that may identify the person."""

    curve: str
    reversed: bool
    """Whether it was traced against the curve's own direction."""
    laps: float
    seconds_used: float
    seconds_dropped: float
    """Pauses, false starts, spikes and gaps."""


class Report(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Errors of speed by place, as RMS per cent, on stretches of time that each fit left out."""

    trials: tuple[TrialReport, ...]
    model_error: float
    power_law_error: float
    constant_speed_error: float
    whole_laps: bool
    """False if the demonstrations were too short to hold out anything but parts of a lap."""

    def __post_init__(self) -> None:
        for error in (self.model_error, self.power_law_error, self.constant_speed_error):
            require_range("a held-out error", error, 0, 1e6, "%")


SLOWEST = 0.05
"""The least speed, as a fraction of v_c: the power law's at a curvature 8,000 times the knee."""
CORNER = 400.0
"""In 1/m. People round off gentler bends; at tighter ones, the limit nears the power law."""
BRAKING = 3.0
"""The hardest braking for a corner, as a multiple of v_c²·κ_c, the acceleration at the knee."""
EASING, SOFTNESS = 5e-4, 12.0
"""The length in metres, and the exponent, that round the limit's own corners."""


def limited(path: Curve, log_speed: Array, power_law: PowerLaw, top_speed: float) -> Array:
    """Return `log_speed`, kept positive, under `top_speed`, and slow through corners."""
    bend = np.maximum(np.abs(path.curvature), 1e-6)
    allowed = np.minimum(power_law.speed(bend) * np.sqrt(1 + CORNER / bend), top_speed)
    braking = BRAKING * power_law.v_c**2 * power_law.kappa_c
    period = cycle(path, allowed**2)
    # v² may change by 2·a·ds. Three periods let a corner be felt across the lap's seam.
    squares = np.tile(period, 3)
    budget = 2 * braking * path.spacing * np.arange(len(squares))
    leaving = np.minimum.accumulate(squares - budget) + budget
    arriving = np.minimum.accumulate((squares + budget)[::-1])[::-1] - budget
    reachable = at_nodes(path, np.minimum(leaving, arriving)[len(period) : 2 * len(period)])
    ceiling = np.minimum(smoothed(path, np.log(reachable) / 2, EASING), np.log(top_speed))
    capped = -np.logaddexp(-SOFTNESS * log_speed, -SOFTNESS * ceiling)
    floored: Array = np.logaddexp(capped, SOFTNESS * np.log(SLOWEST * power_law.v_c)) / SOFTNESS
    return floored


FASTEST, FARTHEST = 5.0, 0.2
"""No model's bounds exceed these, in m/s and metres."""
MOST_WEIGHT = 19.0
"""A model's file holds no larger speed weight."""


class StyleModel(TrainedModel, frozen=True, kw_only=True, forbid_unknown_fields=True, tag="style"):
    """A person's style: log speed and offset, each a prior plus an ELM on invariants."""

    v_c: float
    kappa_c: float
    tempo: float = 1.0
    """A factor on every speed. Training leaves it at 1."""
    top_speed: float
    """The bound on speed at a tempo of 1, in m/s."""
    farthest: float
    """The bound on the personal path's distance from the curve, in metres."""
    report: Report
    prior: Prior
    variability: Variability
    network: Network

    def __post_init__(self) -> None:
        require_range("v_c", self.v_c, 1e-3, FASTEST, "m/s")
        require_range("kappa_c", self.kappa_c, 0.5, 100, "1/m")
        require_range("top_speed", self.top_speed, self.v_c, FASTEST, "m/s")
        require_range("tempo", self.tempo, 0.05, min(20, FASTEST / self.top_speed))
        require_range("farthest", self.farthest, 1e-6, FARTHEST, "m")

    @property
    def power_law(self) -> PowerLaw:
        """The person's fitted power law, at the model's tempo."""
        return PowerLaw(self.v_c * self.tempo, self.kappa_c)

    def generator(
        self, curve: Curve, path: PathKind = "exact", variability_seed: int | None = None
    ) -> StyleGenerator:
        """Return a generator at the start of `curve`. A seed adds lap-to-lap variability."""
        if path not in get_args(PathKind):
            raise UnknownNameError("path", path, get_args(PathKind))
        inputs, log_speed, offset = self.along(curve)
        taken = curve
        if path == "personal":
            taken = personal_path(curve, offset, self.farthest)
            log_speed += self.network.readout(inputs, self.network.personal_weights)
            s = taken.parameter * (curve.length / math.tau)
            inputs, log_speed = curve.sample(inputs, s), curve.sample(log_speed, s)
        top_speed = self.top_speed * self.tempo
        log_speed = limited(taken, log_speed, self.power_law, top_speed)
        wander = None
        if variability_seed is not None:
            wander = Wander(self.variability, variability_seed, path == "personal", curve.length)
        return StyleGenerator(curve, taken, self.network, inputs, log_speed, top_speed, wander)

    def along(self, curve: Curve) -> tuple[Array, Array, Array]:
        """Return the ELM's inputs, and the log speed and offset before any bound, at each node."""
        network, prior = self.network, self.prior
        terms, inputs = Terms.along(curve, self.power_law, prior.blur), inputs_along(curve)
        weights = np.column_stack([network.speed_weights, network.offset_weights])
        log_speed, offset = network.readout(inputs, weights).T
        return inputs, log_speed + prior.log_speed(terms), offset + prior.offset(terms)

    def activations(self, curve: Curve, s: Array) -> Array:
        """Return the hidden layer's activations, from 0 to 1, with a row per place `s`."""
        return activations(self.network.layer, curve.sample(inputs_along(curve), s))

    def adapted(self, weight_change: Array | None = None, tempo_factor: float = 1.0) -> Self:
        """Return a model whose speed is this one's × `tempo_factor` × exp(activations @ change).

        The bound on speed and the slowing for corners still hold, and scale with the tempo.
        """
        network = self.network
        if weight_change is not None:
            if np.shape(weight_change) != (len(network.speed_weights),):
                raise InputError(f"the change needs {len(network.speed_weights)} weights")
            weights = tuple(np.add(network.speed_weights, weight_change).tolist())
            network = Network(**asdict(network) | {"speed_weights": weights})
        # The constructors check their values, which older versions of msgspec's `replace` skip.
        changes: dict[str, Any] = {"network": network, "tempo": self.tempo * float(tempo_factor)}
        return type(self)(**asdict(self) | changes)

    def speed_weight_room(self) -> Array:
        """Return how far each weight of the speed readout may change."""
        room: Array = np.maximum(MOST_WEIGHT - np.abs(self.network.speed_weights), 0.5)
        return room

    def with_readouts(self, speed: Array, offset: Array, widening: float) -> Self:
        """Return the model with these changes of weights, and so many more metres of offset."""
        model = self.adapted(speed)
        weights = tuple(np.clip(model.network.offset_weights + offset, -1, 1).tolist())
        return msgspec.structs.replace(
            model,
            network=msgspec.structs.replace(model.network, offset_weights=weights),
            farthest=min(model.farthest + widening, FARTHEST),
        )

    def retimed(self, tempo: float) -> Self:
        """Return the model that moves as this one does at `tempo`, within what its file holds."""
        tempo = min(max(tempo * self.tempo, 0.0501), 19.9, 0.999 * FASTEST / self.top_speed)
        return self.adapted(None, tempo / self.tempo)

    def findings(self) -> dict[str, Any]:
        """Return the power law and the held-out errors."""
        return {"v_c": self.v_c, "kappa_c": self.kappa_c, **msgspec.to_builtins(self.report)}

    def description(self, traces: Sequence[str]) -> str:
        """Return what was used of each trace, the power law and the held-out errors."""
        report, lines = self.report, []
        for name, trial in zip(traces, report.trials, strict=True):
            line = f"{name}: {trial.laps:.1f} laps of {trial.curve} in {trial.seconds_used:.1f} s"
            if trial.seconds_dropped >= 0.05:
                line += f", leaving out {trial.seconds_dropped:.1f} s"
                line += " of pauses, false starts and spikes"
            if trial.reversed:
                line += "\n  It runs against the curve: to go the same way, run with --reverse."
            lines.append(line)
        held_out = "laps" if report.whole_laps else "parts of a lap (record two laps or more)"
        return "\n".join(
            [
                *lines,
                f"Power law: v_c {self.v_c:.3f} m/s, kappa_c {self.kappa_c:.1f} 1/m",
                f"RMS error of speed by place, on held-out {held_out}:",
                f"  this model      {report.model_error:5.1f}%",
                f"  power law       {report.power_law_error:5.1f}%",
                f"  constant speed  {report.constant_speed_error:5.1f}%",
            ]
        )


MODEL = StyleModel
