"""The paper's self-looped runs, and the estimator that it reserves for them."""

import numpy as np

from hman_control.analysis.power_law import PowerLaw, usable
from hman_control.curves.kinematics import kinematics
from hman_control.curves.trace import Trace
from hman_control.learning.paper.network import STEP


def run(loop, seconds, start=None):
    """Return the loop's path from a state (s, x, y), by default the curve's first point."""
    states = [start or (0.0, *loop.curve.at(0)[:2])]
    while len(states) <= seconds / STEP and (state := loop.advance(states[-1])) != states[-1]:
        states.append(state)
    return Trace(STEP * np.arange(len(states)), np.array(states)[:, 1:], loop.curve.name)


def pooled_runs(loop, shown, count=10, seconds=100):
    """Return the speeds and curvatures of runs that start from points of the demonstration."""
    picks = np.random.default_rng(0).integers(len(shown.s), size=count)
    starts = np.column_stack([shown.s, shown.xy])[picks].tolist()
    return pooled([run(loop, seconds, tuple(start)) for start in starts])


def pooled(traces):
    """Return the speed and the size of the curvature of every usable sample, unfiltered."""
    motions = [kinematics(trace, cutoff_hz=None) for trace in traces]
    speed = np.concatenate([motion.speed for motion in motions])
    curvature = np.abs(np.concatenate([motion.curvature for motion in motions]))
    keep = usable(speed, curvature)
    return speed[keep], curvature[keep]


def elm_estimator(speed, curvature, *, trim=True, penalties=(1e-7, 10), trim_speed=False):
    """Fit by the residual's 2-norm plus a penalty on log kappa_c, chosen on a 20% hold-out.

    For a given knee the best v_c is a mean, so a scan of knees replaces the authors' 50 starts.
    """
    keep = curvature <= np.percentile(curvature, 85 if trim else 100)
    if trim_speed:
        keep &= (speed >= np.percentile(speed, 5)) & (speed <= np.percentile(speed, 95))
    x, y = np.log10(curvature[keep]), np.log10(speed[keep])
    held = np.random.default_rng(0).random(len(x)) < 0.2
    knees = np.linspace(-0.5, 2.5, 1201)

    def levels(kept, knee):
        return y[kept] + np.maximum(x[kept] - knee, 0) / 3

    fitted, tested = np.flatnonzero(~held), np.flatnonzero(held)
    means, spreads = np.transpose([(v.mean(), v.std()) for v in (levels(fitted, k) for k in knees)])
    norms = spreads * np.sqrt(len(fitted))
    fits = {np.argmin(norms + penalty * np.abs(knees)) for penalty in np.geomspace(*penalties, 50)}
    best = min(fits, key=lambda fit: np.abs(levels(tested, knees[fit]) - means[fit]).mean())
    return PowerLaw(10 ** means[best], 10 ** knees[best])
