"""How near is estimated force to the simulator's truth, with and without a hands-off baseline?

The robot's mass and friction are 30% above, or below, what the controller believes.

    python -m scripts.bench_force_baseline
"""

import tempfile
from pathlib import Path

import numpy as np

import hman_control as hman
from hman_drivers.profile import Dynamics
from hman_sim.profile import SimProfile
from hman_sim.settings import PersonSettings, Plant
from scripts.harness.synthetic import simulated_model

BELIEVED = Dynamics(mass_kg=(1.5, 2.2))


def wrong_plant(error, **keys):
    """Return a plant whose mass and friction are off by a fraction of the believed ones."""
    for key in ("mass_kg", "viscous_n_s_per_m", "coulomb_n"):
        keys[key] = tuple((1 + error) * part for part in getattr(Dynamics(), key))
    return Plant(**keys)


def trial_and_truth(model, out, robot, laps=5, curve="eight", **settings):
    """Return a trial, and the person's true force as a function of its time."""
    task = hman.tracing_task(model, curve, hman.Settings(**settings), hman.Extent(laps=laps), robot)
    with hman.Session(robot, publish=None, simulated_time=True) as session:
        session.start(task, out, force=True)
        world, rows = session.backend.servo.robot.world, []
        while (trial := session.poll()) is None:
            session.backend.advance()
            rows.append((session.latest.t, complex(*world.person_force)))
    t, truth = np.array(rows).T
    return trial, lambda when: np.interp(when, t.real, truth)


def errors(model, folder, error, profile, laps=5, **keys):
    """Return the true mean force, then the mean and RMS error without and with a baseline."""
    plant = wrong_plant(error, **keys)
    held = SimProfile(dynamics=BELIEVED, plant=plant, person=PersonSettings(behaviour="tracing"))
    trial, truth = trial_and_truth(model, folder / "held.csv", held, laps, profile=profile)
    free, _ = trial_and_truth(
        model, folder / "free.csv", SimProfile(dynamics=BELIEVED, plant=plant), 3, profile=profile
    )
    figures = []
    for baseline in (None, free):
        found = hman.interaction_force(trial, baseline)
        true = truth(found.t)
        figures += [found.mean_n, np.sqrt(np.mean(np.abs(found.force @ [1, 1j] - true) ** 2))]
    return np.abs(true).mean(), *figures


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, model = Path(name), simulated_model()
        print(f"{'newtons':<22}{'true':>6}{'estimated':>20}{'less baseline':>20}")
        print(f"{'model error, profile':<22}{'mean':>6}" + f"{'mean':>10}{'RMS error':>10}" * 2)
        for error in (0.0, 0.3, -0.3):
            for profile in ("learned", "constant", "inverse"):
                true, *rest = errors(model, folder, error, profile)
                row = "".join(f"{figure:10.2f}" for figure in rest)
                print(f"{error:+5.0%} {profile:<16}{true:6.2f}{row}")


if __name__ == "__main__":
    main()
