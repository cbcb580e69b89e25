"""A visit in words: its order, where it stands, and what came of it."""

import csv
from collections import defaultdict
from itertools import groupby
from statistics import fmean

from hman_control.recordings.metadata import SOUND
from hman_control.visits.plan import VisitPlan
from hman_control.visits.running import VisitReport
from hman_control.visits.status import Status


def plan_text(plan: VisitPlan) -> str:
    """Return the participant's limits and the order of the trials."""
    person, limits, protocol = plan.participant, plan.profile.limits, plan.protocol
    reach = ", a reach of {:g} by {:g} m".format(*person.reach_m) if person.reach_m else ""
    lines = [
        protocol.outline.title or protocol.path.name,
        f"{'SIMULATED participant' if plan.profile.simulated else 'Participant'} {person.code}: "
        f"at most {limits.force_n:g} N and {limits.reference_speed_m_per_s:g} m/s{reach}",
    ]
    width = max(len(block.name) for block in protocol.blocks)
    for block, group in groupby(plan.steps, lambda step: step.block):
        steps = list(group)
        what = f"{block.duration_s:g} s" if block.do == "rest" else f"{block.method} method"
        if block.conditions:
            first, last = steps[0].trial, steps[-1].trial
            what = f"trial {first}" if first == last else f"trials {first}-{last}"
            what += ", hands off" * all(each.hands_off for each in block.conditions)
            names = [step.condition.name for step in steps if step.condition]
            what += f": {', '.join(names)}" * any(names)
        lines.append(f"  {block.name:<{width}}  {block.do:<6}  {what}")
    return "\n".join(lines)


def heading(status: Status) -> str:
    """Return what the present or next step is."""
    if not status.trial:
        return f"{status.block}: {status.activity}"
    text = f"Trial {status.trial} of {status.trials}: {status.block} {status.condition}".rstrip()
    return (
        text
        + ", hands off" * status.hands_off
        + f", attempt {status.attempt}" * (status.attempt > 1)
    )


def report_text(report: VisitReport) -> str:
    """Return the means of each condition's kept trials, and where the data are."""
    groups = defaultdict(list)
    with report.results.open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            if row["status"] in SOUND:
                groups[f"{row['block']} {row['condition']}"].append(row)
    width = max(map(len, groups), default=0)
    titles = {"lap_s": "lap s", "tracking_rms_mm": "error mm", "force_n": "force N"}
    titles["corrected_force_n"] = "less baseline"
    lines = [" " * width + " trials" + "".join(f"  {title:>8}" for title in titles.values())]
    for name, rows in groups.items():
        line = f"{name:<{width}} {len(rows):6}"
        for key, title in titles.items():
            values = [float(row[key]) for row in rows if row[key]]
            line += f"  {f'{fmean(values):.2f}' if values else '-':>{max(len(title), 8)}}"
        lines.append(line)
    sources = {row["force_source"] for rows in groups.values() for row in rows} - {""}
    lines = [*lines, f"Force is {' and '.join(sorted(sources))}."] if sources else []
    if report.slowdown is not None and report.slowdown < 1:
        lines.append(f"To stay within the limits, all ran at {report.slowdown:.3f} of their tempo.")
    if report.simulated_s is not None:
        lines.append(f"All of this is SIMULATED. It covered {report.simulated_s / 60:.1f} minutes.")
    lines.append(f"{report.kept} trials kept, {report.skipped} skipped. Results: {report.results}")
    if report.left:
        lines.append(f"{report.left} left: to resume, run it again with --out {report.folder}")
    return "\n".join(lines)
