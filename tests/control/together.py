"""A powered trial on the simulator, tick by tick, with the truth beside every sample."""

import math
from functools import cache

import msgspec
import numpy as np

from hman_control.api import train
from hman_control.control.sample import Sample, ServoState
from hman_control.control.settings import Extent, Settings
from hman_control.experiment.spec import tracing_task
from hman_control.runtime import messages
from hman_control.runtime.simulated_time import SimulatedTime
from hman_sim.profile import SimProfile
from hman_sim.settings import PersonSettings
from tests.learning import people

EVERY_MOTION = [
    ("style", "exact"),
    ("style", "personal"),
    ("paper", "exact"),
    ("paper", "personal"),
]


@cache
def model(method="style"):
    if method == "style":
        return people.model()
    return train(people.traced(seconds=12), people.EIGHT, method="paper")


def person(behaviour="tracing", **keys):
    return SimProfile(person=PersonSettings(behaviour=behaviour, **keys))


class Together:
    """Starts a trial and runs it until tracing begins. Vectors in the plane are complex."""

    def __init__(self, robot=None, curve=people.EIGHT, of=None, rate=100, laps=None, **settings):
        robot, self.settings = robot or SimProfile(), Settings().changed(**settings)
        extent = Extent(laps=laps) if laps else Extent(600.0)
        self.task = tracing_task(of or model(), curve, self.settings, extent, robot)
        self.period, self.ended, self._rows = 1 / rate, None, []
        setup = messages.Setup(robot, self.period, None, False)
        self._simulated = SimulatedTime(setup, self._take, lambda _: None)
        self.send, self.world = self._simulated.send, self._simulated.servo.robot.world
        self.send(messages.Start(self.task))
        while not self.ended and not (self._rows and self.last.state_code == ServoState.TRACING):
            self._simulated.advance()
        self.controller = self._simulated.servo._controller

    def _take(self, report):
        if isinstance(report, messages.Ended):
            self.ended = report
        elif isinstance(report, Sample) and not self.ended:
            world, self.last = self.world, report
            truth = (world.x, world.y, world.vx, world.vy, world.motor_fx, world.motor_fy)
            self._rows.append((report, (*truth, *world.person_force)))

    def run(self, seconds=math.inf, laps=math.inf, each_tick=None):
        """Run on for some seconds or to some lap, and return that stretch. It must not fault."""
        first, end = len(self._rows) - 1, self.last.t + min(seconds, 200)
        while not self.ended and self.last.t < end - 1e-9 and self.last.laps < laps:
            if each_tick:
                each_tick(self.last.t - self._rows[first][0].t)
            self._simulated.advance()
        assert not self.ended or self.ended.ending.outcome != "fault", self.ended.ending.reason
        return Stretch(self._rows[first:])

    def adjust(self, **changes):
        self.settings = self.settings.changed(**changes)
        self.send(messages.Adjust(self.settings))

    def steer(self, s, aside=0.0):
        """Have a firm hand head for a place on the track, some metres to its left."""
        x, y, tx, ty, _ = self.task.plan.track.path.at(s)
        self.world.person.point_at(x - aside * ty, y + aside * tx)

    def adapted_model(self):
        self.send(messages.Finish("completed", ""))
        self.run()
        return self.ended.adapted_model


class Stretch:
    def __init__(self, rows):
        samples = np.array([msgspec.structs.astuple(sample)[:17] for sample, _ in rows])
        names = Sample.__struct_fields__
        self.t, self.laps = samples[:, 0], np.array([sample.laps for sample, _ in rows])

        def pair(name):
            return samples[:, names.index(name)] + 1j * samples[:, names.index(name) + 1]

        self.xy, self.v, self.force = pair("x"), pair("vx"), pair("fx")
        self.ref, self.ref_v, self.estimate = pair("ref_x"), pair("ref_vx"), pair("person_fx")
        truth = np.array([truth for _, truth in rows]).view(complex).T
        self.true_xy, self.true_v, self.motors, self.person = truth

    @property
    def largest_step(self):
        """The largest change of force from one tick to the next, in newtons."""
        return np.abs(np.diff(self.force)).max()
