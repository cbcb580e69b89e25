"""Reproduce "Tracing curves in the plane" from its participants' traces.

    python scripts/reproduce_paper.py [--data FOLDER] [--out FOLDER]

The data folder holds sNN.csv and sNN.authors-elm.csv for subjects 1, 3, 4, 6, 8 or 10. Tables are
printed as Markdown. The figures show model output and statistics, never a person's trace. The exit
status is 1 if a person's fit is over 1.5% from Table 1, or a run over 5% from the authors'.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from paper import experiments, published

from hman_control.files.traces import read_trace
from hman_control.reports.figures.style import figure_format, save_figure
from hman_drivers.errors import InputError

ROOT = Path(__file__).resolve().parents[1]
FIGURES = (
    experiments.velocity_field,
    experiments.new_curves,
    experiments.invariance,
    experiments.clustering,
)


def load_subjects(folder):
    subjects = [
        experiments.Subject(n, read_trace(path), read_trace(path.with_suffix(".authors-elm.csv")))
        for n in published.SETTINGS
        if (path := folder / f"s{n:02}.csv").exists()
    ]
    if len(subjects) < 2:
        raise InputError(f"{folder} does not hold the subjects' traces: name theirs with --data")
    return subjects


def reproduce(data, out, force):
    """Print and draw every result, and return whether both checks hold."""
    paths = {each: out / f"paper-{each.__name__.replace('_', '-')}.png" for each in FIGURES}
    for path in paths.values():
        figure_format(path, force)
    subjects = load_subjects(data)
    for experiment in (experiments.table_one, experiments.tuning, *FIGURES):
        rows, figure = experiment(subjects)
        print(f"## {experiment.__doc__}\n")
        if rows:
            for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
                print("|", " | ".join(row), "|")
        if figure:
            save_figure(figure, paths[experiment], force)
            print(f"\nFigure: {paths[experiment]}")
        print(flush=True)
    table = max(
        100 * np.abs(np.divide(s.law, published.PEOPLE[s.number]) - 1).max() for s in subjects
    )
    runs = max(map(experiments.against_authors, subjects))
    print(f"People's fits are within {table:.2f}% of Table 1 (limit 1.5%).")
    print(f"Speed profiles are within {runs:.2f}% RMS of the authors' runs (limit 5%).")
    return table <= 1.5 and runs <= 5


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data" / "eight")
    parser.add_argument("--out", type=Path, default=ROOT / "hman-data" / "paper")
    parser.add_argument("--force", action="store_true", help="overwrite existing figures")
    sys.stdout.reconfigure(encoding="utf-8")
    try:
        sys.exit(0 if reproduce(**vars(parser.parse_args())) else 1)
    except InputError as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
