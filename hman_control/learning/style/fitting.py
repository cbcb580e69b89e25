"""Fitting the prior and the readouts to a profile, with settings chosen on held-out laps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hman_control.arrays import Array
from hman_control.curves.places import Places
from hman_control.learning.demonstration import Demonstration
from hman_control.learning.style.network import BROAD_UNITS, activations, exponents, random_layer
from hman_control.learning.style.prior import Prior, Terms

MOST_FOLDS = 5
OUTLYING = 4.0
"""An offset counts as no further from its place's median than this many median deviations."""


class PlaceProfile(NamedTuple):
    """Median log speed and mean offset at each place, and how much that place counts."""

    log_speed: Array
    offset: Array
    weight: Array
    """0 where the hand never was, and 1 where it was as often as at most places."""


@dataclass(frozen=True, eq=False)
class Course:
    """All the samples along one curve in one direction."""

    places: Places
    place: NDArray[np.intp]
    log_speed: Array
    offset: Array
    laps: float

    def profile(self, chosen: NDArray[np.bool_]) -> PlaceProfile:
        """Return the profile of the chosen samples."""
        place = self.place[chosen]
        counts = self.places.counts(place)
        log_speed = np.nan_to_num(self.places.medians(place, self.log_speed[chosen]))
        # A median hops from lap to lap, which would put ripples in the path. A clipped mean cannot.
        middle = np.nan_to_num(self.places.medians(place, self.offset[chosen]))
        scatter = self.offset[chosen] - middle[place]
        limit = OUTLYING * np.median(np.abs(scatter))
        total = np.bincount(place, np.clip(scatter, -limit, limit), len(counts))
        offset = middle + total / np.maximum(counts, 1)
        return PlaceProfile(log_speed, offset, np.minimum(counts / max(np.median(counts), 1), 1))


def courses_of(demonstrations: Sequence[Demonstration]) -> list[Course]:
    """Pool the demonstrations that share a curve and a direction."""
    groups: dict[bytes, list[Demonstration]] = {}
    for shown in demonstrations:
        groups.setdefault(shown.curve.points.tobytes(), []).append(shown)
    courses = []
    for group in groups.values():
        places = Places.on(group[0].curve)
        s, speed, offset = np.hstack([[shown.s, shown.speed, shown.offset] for shown in group])
        laps = sum(shown.laps for shown in group)
        courses.append(Course(places, places.of(s), np.log(speed), offset, laps))
    return courses


def whole_profile(courses: Sequence[Course]) -> PlaceProfile:
    """Return the courses' profiles, one after another."""
    return _joined([course.profile(np.ones(len(course.place), bool)) for course in courses])


def held_out_profiles(
    courses: Sequence[Course],
) -> tuple[list[tuple[PlaceProfile, PlaceProfile]], bool]:
    """Return pairs of profiles to fit and to test, and whether the tests are of whole laps.

    Each test is one unbroken stretch of every course, since neighbouring samples are alike.
    """
    laps = round(min(course.laps for course in courses))
    count = min(laps, MOST_FOLDS) if laps >= 2 else MOST_FOLDS
    folds = [np.arange(len(course.place)) * count // len(course.place) for course in courses]
    pairs = [
        (
            _joined([c.profile(fold != k) for c, fold in zip(courses, folds, strict=True)]),
            _joined([c.profile(fold == k) for c, fold in zip(courses, folds, strict=True)]),
        )
        for k in range(count)
    ]
    return pairs, laps >= 2


def _joined(profiles: Sequence[PlaceProfile]) -> PlaceProfile:
    return PlaceProfile(*np.hstack(profiles))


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
