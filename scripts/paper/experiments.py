"""The paper's results, one function each. Each returns a table, and a figure if it has one."""

from typing import NamedTuple

import numpy as np
from matplotlib.collections import LineCollection
from paper import published
from paper.clustering import clusterings
from paper.runs import elm_estimator, pooled, pooled_runs, run
from scipy.stats import fisher_exact

from hman_control.analysis.power_law import fit_power_law
from hman_control.analysis.results import compared
from hman_control.api import analyze
from hman_control.curves.builtin import builtin_curve, harmonics
from hman_control.curves.curve import Curve
from hman_control.curves.kinematics import kinematics
from hman_control.learning.paper.generator import Bounds
from hman_control.learning.paper.network import signed_curvature
from hman_control.learning.paper.samples import samples
from hman_control.learning.paper.training import fit_paper
from hman_control.reports.figures.path import draw_velocity_field
from hman_control.reports.figures.style import GENERATED, GUIDE, PERSON, styled_figure

EIGHT = builtin_curve("eight")


class Result(NamedTuple):
    rows: list
    figure: object = None


class Subject:
    """A person, their ELM with the authors' C, c and lambda, and the three fits of Table 1."""

    def __init__(self, number, trace, authors_run):
        self.number, self.name, self.trace = number, f"S{number}", trace
        self.authors_run = authors_run
        self.samples = samples([trace], [EIGHT])
        self.model = fit_paper(self.samples, c_and_lambda=published.SETTINGS[number])
        self.analysis = analyze(trace, EIGHT)
        self.law = self.analysis.v_c, self.analysis.kappa_c
        runs = pooled_runs(released(self.model), self.samples)
        special = {"trim": False, "penalties": (1e-2, 1e2)} if number == 10 else {}
        self.elm_law, self.elm_law_as_person = elm_estimator(*runs, **special), fit_power_law(*runs)


def released(model, curve=EIGHT, bend=signed_curvature):
    """Return the loop as the authors ran it, without the bounds that the product adds."""
    return model.self_loop(curve, bend, Bounds())


def law_text(law):
    return f"{law[0]:.3f}, {law[1]:.1f}"


def profile_error(trace, reference):
    """Return the RMS difference in speed by place on the eight, in per cent."""
    return compared(analyze(trace, EIGHT), reference).comparison.speed_by_place_percent


def table_one(subjects):
    """Table 1: v_c (m/s), κ_c (1/m)"""
    rows = [["", "Person, paper", "Person", "ELM, paper", "ELM", "ELM, people's estimator"]]
    for each in subjects:
        person, elm = published.PEOPLE[each.number], published.ELMS[each.number]
        laws = person, each.law, elm, each.elm_law, each.elm_law_as_person
        rows.append([each.name, *map(law_text, laws)])
    return Result(rows)


def against_authors(subject):
    """Return how far a run is from the authors' own, in per cent RMS of speed by place."""
    made = run(subject.model.self_loop(EIGHT), 30)
    return profile_error(made, analyze(subject.authors_run, EIGHT))


def tuning(subjects):
    """Against the authors' runs, and tuning both c and λ"""
    header = ["", "From the authors' run (% RMS)", "Tuned c, λ", "Objective: authors', tuned"]
    rows = [[*header, "From the person (% RMS): authors', tuned, tanh"]]
    for each in subjects:
        models = each.model, fit_paper(each.samples), fit_paper(each.samples, "tanh")
        errors = [profile_error(run(m.self_loop(EIGHT), 30), each.analysis) for m in models]
        rows.append(
            [
                each.name,
                f"{against_authors(each):.2f}",
                f"{models[1].scale:.2f}, {models[1].penalty:.3g}",
                ", ".join(f"{model.forecast_error:.2f}" for model in models[:2]),
                ", ".join(f"{error:.1f}" for error in errors),
            ]
        )
    return Result(rows)


def velocity_field(subjects):
    """Velocity field"""
    with styled_figure(height=3) as figure:
        for axes, each in zip(figure.subplots(1, 3), subjects[::2], strict=False):
            arrows = draw_velocity_field(axes, each.model.generator(EIGHT))
            figure.colorbar(arrows, label="speed (m/s)", shrink=0.7)
            axes.set_title(f"ELM of {each.name}")
    return Result([], figure)


def new_curves(subjects):
    """New curves: v_c (m/s), κ_c (1/m); RMS distance from the curve"""
    curves = published.new_curves()
    runs = [[run(released(each.model, curve), 100) for curve in curves] for each in subjects]
    rows = [["", *(curve.name.capitalize() for curve in curves)]]
    for each, made in zip(subjects, runs, strict=True):
        rows.append([each.name])
        for curve, trace in zip(curves, made, strict=True):
            law = elm_estimator(*pooled([trace]), trim_speed=True)
            away = analyze(trace, curve).distance.rms_m
            rows[-1].append(f"{law_text(law)}; {1e3 * away:.1f} mm")
    shown = min(1, len(subjects) - 1)
    with styled_figure(height=2.4) as figure:
        motions = [kinematics(trace) for trace in runs[shown]]
        span = np.percentile(np.concatenate([motion.speed for motion in motions]), [1, 99])
        panels = figure.subplots(1, len(curves))
        for axes, curve, motion in zip(panels, curves, motions, strict=True):
            pieces = np.stack([motion.xy[:-5:5], motion.xy[5::5]], axis=1)
            line = LineCollection(pieces, array=motion.speed[5::5], clim=span, linewidth=1.6)
            axes.plot(*curve.points.T, color=GUIDE, linewidth=0.5, zorder=0)
            axes.add_collection(line)
            axes.set(aspect="equal", title=curve.name, xlabel="x (m)")
        panels[0].set_ylabel("y (m)")
        figure.colorbar(line, ax=panels, label=f"ELM of {subjects[shown].name}: speed (m/s)")
    return Result(rows, figure)


def eight_at(n):
    """Return the eight with p replaced by n·p, and its c_pp along the normal: not an invariant."""
    shape = harmonics({2 * n: 0.05j}, {n: 0.1j})

    def bend(curve):
        return np.sum(curve.normals * shape(curve.parameter, 2), axis=1)

    return Curve.from_function("eight", shape, closed=True), bend


def invariance(subjects):
    """c_ss against c_pp: RMS speed error from the person (%); RMS distance from the curve"""
    (_, c_pp), (doubled, doubled_c_pp) = eight_at(1), eight_at(2)
    # n = 2 also halves the pace of the ELM's third input, p. Keeping p isolates the bend.
    cases = {
        "c_ss, any n with p kept": (signed_curvature, EIGHT, signed_curvature),
        "c_pp, n = 1": (c_pp, EIGHT, c_pp),
        "c_pp, n = 2 with p kept": (c_pp, EIGHT, lambda curve: 2**2 * c_pp(curve)),
        "c_ss, n = 2": (signed_curvature, doubled, signed_curvature),
        "c_pp, n = 2": (c_pp, doubled, doubled_c_pp),
    }
    rows, runs = [["", *cases]], []
    for each in subjects:
        rows.append([each.name])
        settings = published.SETTINGS[each.number]
        models = {
            signed_curvature: each.model,
            c_pp: fit_paper(samples([each.trace], [EIGHT], c_pp), c_and_lambda=settings),
        }
        for trained, curve, fed in cases.values():
            runs.append(run(released(models[trained], curve, fed), 30))
            made = compared(analyze(runs[-1], EIGHT), each.analysis)
            error = made.comparison.speed_by_place_percent
            speed = "shape lost" if error is None else f"{error:.0f}"
            rows[-1].append(f"{speed}; {1e3 * made.distance.rms_m:.1f} mm")
    with styled_figure(height=2.5) as figure:
        panels = figure.subplots(1, len(cases), sharex=True, sharey=True)
        for axes, title, trace in zip(panels, cases, runs, strict=False):
            axes.plot(*EIGHT.points.T, color=GUIDE, linewidth=0.7)
            axes.plot(*trace.xy.T, color=GENERATED, linewidth=0.7)
            axes.set(aspect="equal", title=title.replace(", ", "\n", 1), xlabel="x (m)")
        panels[0].set_ylabel(f"ELM of {subjects[0].name}: y (m)")
    return Result(rows, figure)


def clustering(subjects):
    """Clustering: points on their own kind's side (half is chance); Fisher's exact p"""
    sets = {
        "Published": ([*published.PEOPLE.values()], [*published.ELMS.values()]),
        "Reproduced": ([s.law for s in subjects], [s.elm_law for s in subjects]),
        "One estimator": ([s.law for s in subjects], [s.elm_law_as_person for s in subjects]),
    }
    cells = {}
    with styled_figure(height=2.3) as figure:
        panels = figure.subplots(1, len(sets), sharex=True, sharey=True)
        for axes, (title, (people, elms)) in zip(panels, sets.items(), strict=True):
            points = np.array(people + elms)[:, ::-1]
            is_elm = np.arange(len(points)) >= len(people)
            for method, labels in clusterings(points).items():
                counts = np.bincount(2 * labels + is_elm, minlength=4).reshape(2, 2)
                right = max(counts.trace(), len(points) - counts.trace())
                cell = f"{right} of {len(points)}; {fisher_exact(counts).pvalue:.2f}"
                cells.setdefault(method, []).append(cell)
            axes.scatter(*points[~is_elm].T, s=14, color=PERSON, label="person")
            axes.scatter(*points[is_elm].T, s=14, color=GENERATED, marker="^", label="ELM")
            axes.set(title=title, xlabel=r"$\kappa_c$ (1/m)")
        panels[0].set_ylabel("$v_c$ (m/s)")
        panels[0].legend()
    return Result([["", *sets], *([method, *row] for method, row in cells.items())], figure)
