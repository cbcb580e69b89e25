"""Fitting the prior and the readouts to a profile, with settings chosen on held-out laps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hman_control.arrays import Array
from hman_control.learning.style.network import BROAD_UNITS, activations, exponents, random_layer
from hman_control.learning.style.prior import Prior, Terms
from hman_control.learning.style.profiles import PlaceProfile

WIDTHS = (0.5, 0.7, 1.0)
"""The hidden units' widths to choose from. Wider ones would carry quirks over to other shapes."""
PENALTIES = np.array([0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30])
BROAD_PRICE = 100.0
"""How many times more a broad unit's weight is penalised, since it acts on every curve."""
DEPTH_DOUBT = 0.35
"""How far a depth fitted on one shape can be from 1 for reasons of that shape alone."""


def fit_prior(terms: Terms, blur: float, profile: PlaceProfile) -> Prior:
    """Return the prior that suits a profile. `terms` has a value for each of its places."""
    weight, above = profile.weight, profile.log_speed - terms.level
    swing = terms.swing - np.average(terms.swing, weights=weight)
    # The small terms leave the depth at 1 and the rounding at 0 where a curve cannot show them.
    extra = np.average(swing * (above - swing), weights=weight) / (
        np.average(swing**2, weights=weight) + 1e-3
    )
    depth = float(np.clip(1 + extra**3 / (extra**2 + DEPTH_DOUBT**2), 0.2, 1.5))
    lift = float(np.average(above - depth * terms.swing, weights=weight))
    rounding = np.average(terms.bend * profile.offset, weights=weight) / (
        np.average(terms.bend**2, weights=weight) + 0.02
    )
    seen = terms.tightness[weight > 0]
    return Prior(
        blur, float(seen.min()), float(seen.max()), lift, depth, float(np.clip(rounding, -0.1, 0.1))
    )


def residuals(prior: Prior, terms: Terms, profile: PlaceProfile) -> Array:
    """Return rows of the log speed and the offset that the prior leaves unexplained."""
    return np.column_stack(
        [profile.log_speed - prior.log_speed(terms), profile.offset - prior.offset(terms)]
    )


def ridge(hidden: Array, targets: Array, weight: Array) -> Array:
    """Return readout weights by penalty, unit and target, for all of `PENALTIES` at once."""
    scale = np.ones(hidden.shape[1])
    scale[-BROAD_UNITS:] = BROAD_PRICE**-0.5
    scaled = hidden * scale
    weighted = scaled.T * weight
    strengths, directions = np.linalg.eigh(weighted @ scaled)
    shares = directions.T @ weighted @ targets / (strengths + PENALTIES[:, None])[:, :, None]
    weights: Array = scale[:, None] * directions @ shares
    return weights


@dataclass(frozen=True, eq=False)
class Tuning:
    """A hidden layer, and the penalties that suit it best."""

    centres: Array
    sharpness: Array
    hidden: Array
    """Its activations at each place."""
    penalties: tuple[int, int]
    """Indices into `PENALTIES`, for speed and for offset."""
    error: float
    """The mean square error in log speed on held-out laps."""


class _Fold(NamedTuple):
    fit: Array
    fit_weight: Array
    test: Array
    test_weight: Array


def choose_tuning(
    inputs: Array, terms: Terms, blur: float, pairs: Sequence[tuple[PlaceProfile, PlaceProfile]]
) -> Tuning:
    """Return the width and penalties that best predict each pair's second from its first."""
    folds = []
    for fit, test in pairs:
        prior = fit_prior(terms, blur, fit)
        left = residuals(prior, terms, fit), residuals(prior, terms, test)
        folds.append(_Fold(left[0], fit.weight, left[1], test.weight))
    seen = sum(test.weight for _, test in pairs) > np.zeros(len(inputs))
    choices = []
    for width in WIDTHS:
        centres, sharpness = random_layer(inputs[seen], width)
        hidden = activations(exponents(centres, sharpness), inputs)
        errors = np.mean([_errors(hidden, fold) for fold in folds], axis=0)
        speed, offset = errors.argmin(axis=0).tolist()
        choices.append(Tuning(centres, sharpness, hidden, (speed, offset), errors[speed, 0]))
    return min(choices, key=lambda tuning: tuning.error)


def _errors(hidden: Array, fold: _Fold) -> Array:
    """Return mean square errors by penalty and target."""
    misses = hidden @ ridge(hidden, fold.fit, fold.fit_weight) - fold.test
    errors: Array = np.average(misses**2, axis=1, weights=fold.test_weight)
    return errors
