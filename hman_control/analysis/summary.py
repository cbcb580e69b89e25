"""Every measure of one trace, as a whole and by place, smoothness (SPARC) among them."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hman_control.analysis.knee import estimate_law
from hman_control.analysis.laps import starts_by_recurrence, starts_on_curve
from hman_control.analysis.results import Analysis, Distance, Laps
from hman_control.arrays import Array
from hman_control.curves.alignment import Alignment, align
from hman_control.curves.curve import Curve
from hman_control.curves.kinematics import STEP, Kinematics, kinematics
from hman_control.curves.places import Places, require_following
from hman_control.curves.trace import Trace
from hman_drivers.errors import InputError

SPARC_BAND_HZ, SPARC_THRESHOLD, SPARC_PADDING = 10.0, 0.05, 4
"""The published defaults: band, amplitude threshold, and doublings of the spectrum's length."""

PLACES, FEWEST_SAMPLES = 50, 10
LONGEST_MOVEMENT = 20.0
"""Seconds. SPARC grows with duration, so a trace without laps is scored in pieces up to this."""
LONG_GAP = 0.5
"""Seconds left out, past which a lap's end, or a whole lap, could be hidden in the gap."""

Span = tuple[float, float]

FINE_PLACES = 200
PER_CENT = np.arange(FINE_PLACES) * (100 / FINE_PLACES)
"""Where each place lies in its lap."""


def sparc(speed: Array, step: float) -> float:
    """Return the smoothness of one movement's speed, sampled every `step` seconds.

    A single smooth reach scores about -1.4, and every hesitation makes it more negative.
    """
    size = 2 ** (math.ceil(math.log2(len(speed))) + SPARC_PADDING)
    spectrum = np.abs(np.fft.rfft(speed, size))[: int(SPARC_BAND_HZ * size * step) + 1]
    spectrum /= spectrum.max()
    last = max(int(np.flatnonzero(spectrum >= SPARC_THRESHOLD)[-1]), 1)
    return -float(np.hypot(1 / last, np.diff(spectrum[: last + 1])).sum())


class Examination(NamedTuple):
    """An analysis, and the samples that it rests on."""

    analysis: Analysis
    motion: Kinematics
    alignment: Alignment | None
    """None unless the trace follows a curve."""
    laps: list[Span]


def examine(trace: Trace, curve: Curve | None) -> Examination:
    """Measure a trace, be it a person's or a model's, and its accuracy if `curve` is given."""
    whole = kinematics(trace)
    motion = whole.part(whole.active)
    moving = motion.moving
    if moving.sum() < FEWEST_SAMPLES:
        raise InputError(f"{trace.name} shows no movement")
    speed = motion.speed[moving]
    law = estimate_law(motion.xy[moving], speed, motion.curvature[moving])
    notes = [law.note] if law.note else []
    distance = alignment = None
    if curve is not None:
        alignment = align(curve, motion.xy)
        nearest = alignment.curve.sample(alignment.curve.points, alignment.s)
        away = np.hypot(*(motion.xy - nearest)[motion.measured].T)
        distance = Distance(float(np.sqrt(np.mean(away**2))), float(away.max()))
        try:
            shown = alignment.s[moving], motion.xy[moving], motion.velocity[moving]
            require_following("The trace", alignment.curve, *shown)
        except InputError as error:
            notes.append(f"{error}.")
            alignment = None
    laps = _lap_spans(motion, alignment)
    if not laps:
        hint = "" if curve else "; name its curve with --curve"
        reason = "holds no whole lap" if alignment else f"does not repeat{hint}"
        notes.append(f"No lap times: the trace {reason}.")
    if not motion.measured.all():
        notes.append(f"{STEP * np.sum(~motion.measured):.1f} s in and beside gaps are left out.")
    analysis = Analysis(
        name=trace.name,
        duration_s=float(motion.t[-1] - motion.t[0]),
        cutoff_hz=motion.cutoff_hz,
        mean_speed=float(speed.mean()),
        v_c=law.v_c,
        v_c_interval=law.v_c_interval,
        kappa_c=law.kappa_c,
        kappa_c_interval=law.kappa_c_interval,
        knee_identified=law.kappa_c is not None,
        exponent=law.exponent,
        exponent_interval=law.exponent_interval,
        laps=_lap_times(laps),
        distance=distance,
        speed_by_place=_speed_by_place(motion, alignment) if alignment else None,
        sparc=_mean_sparc(motion, laps),
        notes=tuple(notes),
    )
    return Examination(analysis, motion, alignment, laps)


def _lap_spans(motion: Kinematics, alignment: Alignment | None) -> list[Span]:
    """Return the whole laps of each stretch between long gaps."""
    moving = np.flatnonzero(motion.moving)
    lost = np.cumsum(~motion.measured)[moving] * STEP
    laps = []
    for stretch in np.split(moving, np.flatnonzero(np.diff(lost) > LONG_GAP) + 1):
        t = motion.t[stretch]
        if len(t) < FEWEST_SAMPLES:
            continue
        if alignment is None:
            starts = starts_by_recurrence(t, motion.xy[stretch])
        else:
            starts = starts_on_curve(t, alignment.s[stretch], alignment.curve)
        laps += [(start, end) for start, end in itertools.pairwise(starts.tolist()) if start < end]
    return laps


def _samples(motion: Kinematics, span: Span) -> slice:
    return slice(*np.searchsorted(motion.t, np.subtract(span, STEP / 2)))


def _lap_times(laps: list[Span]) -> Laps | None:
    if not laps:
        return None
    times = np.diff(laps).ravel()
    spread = float(times.std(ddof=1)) if len(times) > 1 else None
    return Laps(tuple(times.tolist()), float(times.mean()), spread)


def _speed_by_place(motion: Kinematics, alignment: Alignment) -> tuple[float | None, ...]:
    places = Places(alignment.curve, PLACES)
    speeds = places.medians(places.of(alignment.s[motion.moving]), motion.speed[motion.moving])
    medians = tuple(None if math.isnan(speed) else speed for speed in speeds.tolist())
    return medians[::-1] if alignment.reversed else medians


def _mean_sparc(motion: Kinematics, laps: list[Span]) -> float | None:
    """Return the mean over the laps, or else pieces, that were recorded without a gap."""
    pieces = int(len(motion.t) * STEP / LONGEST_MOVEMENT) + 1
    edges = np.linspace(motion.t[0], motion.t[-1] + STEP, pieces + 1).tolist()
    parts = (_samples(motion, span) for span in laps or itertools.pairwise(edges))
    scores = [
        sparc(motion.speed[part], STEP)
        for part in parts
        if motion.measured[part].all() and motion.moving[part].any()
    ]
    return float(np.mean(scores)) if scores else None


def has_places(found: Examination) -> bool:
    """Say whether a trace follows a curve or, failing that, repeats itself."""
    return found.alignment is not None or bool(found.laps)


def by_place(found: Examination, values: Array) -> Array:
    """Return a row per lap of `values`, which go with the samples of `found.motion`.

    Each is the value as the hand first passed a place. It is NaN where that was not recorded.
    """
    progress, known = _progress(found)
    progress = np.maximum.accumulate(progress)
    laps = np.arange(np.floor(progress[0]), max(np.ceil(progress[-1]), np.floor(progress[0]) + 1))
    places = laps[:, None] + PER_CENT / 100
    seen = np.interp(places, progress, known.astype(float), left=0, right=0) == 1
    rows: Array = np.where(seen, np.interp(places, progress, values), np.nan)[seen.any(axis=1)]
    return rows


def percentiles(rows: Array, per_cent: list[float]) -> Array:
    """Return a row for each percentile over the laps, with NaN at places that none passed."""
    result, seen = np.full((len(per_cent), FINE_PLACES), np.nan), ~np.isnan(rows).all(axis=0)
    if seen.any():
        result[:, seen] = np.nanpercentile(rows[:, seen], per_cent, axis=0)
    return result


def unbroken_laps(found: Examination) -> Array:
    """Return the times between which the longest run of consecutive laps was made.

    Laps that were found without a curve begin at the same place only within such a run.
    """
    spans = np.array(found.laps)
    run = max(np.split(spans, np.flatnonzero(spans[1:, 0] != spans[:-1, 1]) + 1), key=len)
    return np.append(run[:, 0], run[-1, 1])


def _progress(found: Examination) -> tuple[Array, NDArray[np.bool_]]:
    """Return how many laps each sample has come, and whether that is known."""
    motion, alignment = found.motion, found.alignment
    if alignment is not None:
        return alignment.s / alignment.curve.length, motion.measured
    edges = unbroken_laps(found)
    travelled = np.cumsum(motion.speed)
    progress = np.interp(travelled, np.interp(edges, motion.t, travelled), np.arange(len(edges)))
    return progress, motion.measured
