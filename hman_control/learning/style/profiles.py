"""Demonstrations reduced to a row per place, whole and with each stretch of time held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hman_control.arrays import Array
from hman_control.curves.places import Places
from hman_control.learning.demonstration import Demonstration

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
