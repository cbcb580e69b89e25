"""Every measure of one trace."""

import itertools

import numpy as np

from hman_control.analysis.knee import estimate_law
from hman_control.analysis.laps import starts_by_recurrence, starts_on_curve
from hman_control.analysis.results import Analysis, Distance, Laps
from hman_control.analysis.smoothness import sparc
from hman_control.arrays import Array
from hman_control.curves.alignment import Alignment, align
from hman_control.curves.curve import Curve
from hman_control.traces.kinematics import STEP, Kinematics, kinematics
from hman_control.traces.trace import Trace
from hman_drivers.errors import InputError

PLACES = 50
LONGEST_MOVEMENT = 20.0
"""Seconds. SPARC grows with duration, so a trace without laps is scored in pieces up to this."""


def analyze_trace(trace: Trace, curve: Curve | None = None) -> Analysis:
    """Measure a trace, be it a person's or a model's, and its accuracy if `curve` is given."""
    whole = kinematics(trace)
    motion = whole.part(whole.active)
    moving = motion.moving
    if moving.sum() < 10:
        raise InputError(f"{trace.name} shows no movement")
    speed = motion.speed[moving]
    law = estimate_law(motion.xy[moving], speed, motion.curvature[moving])
    notes = [law.note] if law.note else []
    distance = by_place = None
    if curve is None:
        starts = starts_by_recurrence(motion.t[moving], motion.xy[moving])
    else:
        alignment = align(curve, motion.xy)
        nearest = alignment.curve.sample(alignment.curve.points, alignment.s)
        away = np.hypot(*(motion.xy - nearest)[motion.measured].T)
        distance = Distance(float(np.sqrt(np.mean(away**2))), float(away.max()))
        by_place = _speed_by_place(motion, alignment)
        starts = _starts(motion, alignment)
    if len(starts) < 2:
        notes.append(
            "No lap times: the trace does not repeat; name its curve with --curve."
            if curve is None
            else f"No lap times: the trace does not cover the whole of {curve.name}."
        )
    if not motion.measured.all():
        notes.append(f"{STEP * np.sum(~motion.measured):.1f} s in and beside gaps are left out.")
    return Analysis(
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
        laps=_laps(np.diff(starts)),
        distance=distance,
        speed_by_place=by_place,
        sparc=_mean_sparc(motion, starts),
        notes=tuple(notes),
    )


def _starts(motion: Kinematics, alignment: Alignment) -> Array:
    """Return the laps' boundaries. One pass along an open curve counts as its lap."""
    curve = alignment.curve
    if curve.closed:
        return starts_on_curve(motion.t, alignment.s, curve.length)
    covered = np.ptp(alignment.s) > 0.95 * curve.length
    return motion.t[[0, int(np.argmax(alignment.s))]] if covered else np.empty(0)


def _laps(times: Array) -> Laps | None:
    if not len(times):
        return None
    spread = float(times.std(ddof=1)) if len(times) > 1 else None
    return Laps(tuple(times.tolist()), float(times.mean()), spread)


def _speed_by_place(motion: Kinematics, alignment: Alignment) -> tuple[float | None, ...]:
    laps = alignment.s[motion.moving] / alignment.curve.length
    place = np.clip(PLACES * (laps % 1 if alignment.curve.closed else laps), 0, PLACES - 1)
    speed, stretch = motion.speed[motion.moving], place.astype(int)
    groups = [speed[stretch == index] for index in range(PLACES)]
    medians = tuple(float(np.median(group)) if len(group) else None for group in groups)
    return medians[::-1] if alignment.reversed else medians


def _mean_sparc(motion: Kinematics, starts: Array) -> float | None:
    """Return the mean over the laps, or pieces, that were recorded without a gap."""
    if len(starts) > 1:
        edges = np.searchsorted(motion.t, starts - STEP / 2)
    else:
        pieces = int(len(motion.t) * STEP / LONGEST_MOVEMENT) + 1
        edges = np.linspace(0, len(motion.t), pieces + 1).astype(np.intp)
    spans = itertools.starmap(slice, itertools.pairwise(edges))
    scores = [
        sparc(motion.speed[span], STEP)
        for span in spans
        if motion.measured[span].all() and motion.moving[span].any()
    ]
    return float(np.mean(scores)) if scores else None
