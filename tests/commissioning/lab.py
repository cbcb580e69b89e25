"""Robots with hidden parameters, and a lab member who follows the prompts at them."""

import math
import random
import subprocess
from typing import ClassVar

import msgspec
import tomli_w

from hman_drivers.differential import handle_force
from hman_drivers.profile import Profile
from hman_drivers.robot import Description, Impedance, State
from hman_sim.emulators.running import Controls
from hman_sim.profile import SimProfile
from tests.emulation import eventually
from tests.support import HMAN

TOPICS = {
    "Is the handle at the centre of": "centred",
    "left edge": "left",
    "straight to the right by": "right",
    "edge closest to you": "near",
    "straight away from you": "away",
    "Is it there?": "centre",
    "hardware stop in reach": "power",
    "may the push grow": "stronger",
    "Is it set up": "cord",
    "Take the cord off": "untie",
    "Type the weight": "load",
    "Was that a spring gauge": "gauge",
    "Note the handle's place": "mark",
    "How far has the handle moved": "coasted",
}


def hidden_plant(seed):
    """Return the `[plant]` of a robot that is far from the placeholders."""
    draw = random.Random(seed).uniform
    return {
        "metres_per_count": 10 ** draw(-5.4, -4.0),
        "newtons_at_full_drive": 10 ** draw(0.9, 1.8),
        "mass_kg": [draw(0.9, 2.5), draw(1.4, 3.5)],
        "viscous_n_s_per_m": [draw(1.5, 7), draw(1.5, 7)],
        "coulomb_n": [draw(0.3, 1.2), draw(0.3, 1.2)],
    }


def bare_profile(emulator, folder):
    """Write a profile that only says how to reach the emulator, and return its path."""
    keys = "driver", "address", "port", "library"
    path = folder / "start.toml"
    path.write_text(tomli_w.dumps({k: v for k, v in emulator.profile.items() if k in keys}))
    return path


def errors_of(profile, plant):
    """Return each measured key's largest error, as a share of the truth."""
    errors = {}
    for key, true in plant.items():
        if hasattr(profile.dynamics, key):
            pairs = zip(getattr(profile.dynamics, key), true, strict=True)
            errors[key] = max(abs(found / truth - 1) for found, truth in pairs)
        elif hasattr(profile, key):
            errors[key] = abs(getattr(profile, key) / true - 1)
    return errors


def allowed_error(key):
    return 0.01 if key in ("metres_per_count", "newtons_at_full_drive") else 0.15


class LabMember:
    """Reads a ruler to the millimetre and a gauge to 0.05 N. `robot` has an emulator's `do`."""

    def __init__(self, robot, load=("hang", 0.5), **scripted):
        self.do, self.load, self.asked, self.told = robot.do, load, [], []
        self.scripted = {topic: iter(replies) for topic, replies in scripted.items()}

    def __call__(self, question):
        assert topic_of(question.text) == question.topic
        return self.reply(question.topic)

    def reply(self, topic):
        self.asked.append(topic)
        for scripted in self.scripted.get(topic, ()):
            return scripted
        if topic in ("left", "near", "mark"):
            if topic != "mark":
                self.put(*((-0.13, 0.004) if topic == "left" else (-0.003, -0.12)))
            self.mark = self.place()
            return ""
        if topic in ("right", "away"):
            self.put(*((0.1273, -0.002) if topic == "right" else (0.002, 0.1266)))
            axis = topic == "away"
            return f"{100 * (self.place()[axis] - self.mark[axis]):.1f} cm".replace(".", ",")
        if topic == "coasted":
            return f"{1e3 * math.dist(self.place(), self.mark):.0f}"
        if topic == "load":
            highest = self.do("untie")
            hung = self.load[0] == "hang"
            return f"{1e3 * self.load[1]:g} g" if hung else f"{round(highest * 20) / 20} N"
        if topic == "untie":
            self.do("untie")
            return ""
        if topic == "gauge":
            return "y" if self.load[0] == "gauge" else "n"
        if topic in ("centre", "cord"):
            self.do("untie")
            self.put(0.002, -0.001)
        if topic == "cord":
            self.do(*self.load)
        return "y"

    def place(self):
        truth = self.do("truth")
        return truth["x"], truth["y"]

    def put(self, x, y):
        def there():
            truth = self.do("truth")
            still = math.hypot(truth["vx"], truth["vy"]) < 0.002
            return still and math.hypot(truth["x"] - x, truth["y"] - y) < 3e-4

        self.do("move", x, y)
        eventually(there)
        self.do("let_go")


def topic_of(line):
    return next((topic for words, topic in TOPICS.items() if words in line), None)


def guided(member, *arguments):
    """Run the real command, answering on its standard input. Return its status and both outputs."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    said = []
    with subprocess.Popen([*HMAN, *map(str, arguments)], text=True, **pipes) as process:
        try:
            for line in process.stderr:
                said.append(line)
                if (topic := topic_of(line)) and not line.startswith("hman:"):
                    print(member.reply(topic), file=process.stdin, flush=True)
            printed = process.stdout.read()
            return process.wait(), printed, "".join(said)
        finally:
            process.kill()


class Countless(Profile, frozen=True, kw_only=True):
    """In simulated time, a robot that deals in counts and drive levels as the Imperial one does."""

    driver: str = "imperial"
    address: str = "127.0.0.1:1"
    home_to_centre_m: tuple[float, float] | None = None
    metres_per_count: float | None = None
    newtons_at_full_drive: float | None = None

    simulated: ClassVar[bool] = True
    rig: ClassVar["CountingRig"]

    def connect(self, period, clock):
        return self.rig.connected(self, clock)

    def unmeasured(self):
        keys = "metres_per_count", "newtons_at_full_drive"
        return [key for key in keys if getattr(self, key) is None]


class CountingRig:
    """The robot behind `Countless`, with the emulators' controls. A hand moves it in no time."""

    def __init__(self, plant, link_delay_s=0.005):
        keys = {"plant": plant, "link_delay_s": link_delay_s, "person": {"behaviour": "absent"}}
        self.truth = msgspec.convert(keys, SimProfile)
        self.peak_force = self.peak_speed = 0.0
        self.motor_gains = 1.0, 1.0
        self.link = None
        Countless.rig = self

    def connected(self, profile, clock):
        self.robot, plant = self.truth.connect(0.01, clock), self.truth.plant
        self.world = self.robot.world
        self.length = profile.metres_per_count / plant.metres_per_count
        self.strength = plant.newtons_at_full_drive / (profile.newtons_at_full_drive or math.nan)
        self.description = Description(
            "A counting robot",
            math.sqrt(2) * (profile.newtons_at_full_drive or 0),
            self.robot.description.loop_delay,
        )
        self.offset = profile.home_to_centre_m or (0.0, 0.0)
        self.release, self.close = self.robot.release, self.robot.close
        return self

    def read(self):
        x, y, vx, vy, age = self.robot.read()[:5]
        self.state = State(*(self.length * part for part in (x, y, vx, vy)), age)
        self.state = self.state._replace(x=self.state.x - self.offset[0])
        return self.state

    def command(self, impedance):
        fx, fy = impedance.force_on(self.state)
        f0, f1 = (fy - fx) / 2 * self.motor_gains[0], -(fx + fy) / 2 * self.motor_gains[1]
        true = [self.strength * part for part in handle_force(f0, f1)]
        self.robot.command(Impedance(0, 0, 0, 0, 0, 0, *true, 1000))
        self.peak_force = max(self.peak_force, math.hypot(*true))
        self.peak_speed = max(self.peak_speed, math.hypot(self.world.vx, self.world.vy))
        return fx, fy

    def do(self, name, *arguments):
        world = self.world
        if name == "truth":
            return {"x": world.x, "y": world.y, "vx": world.vx, "vy": world.vy}
        return (
            world.place(*arguments) if name == "move" else getattr(Controls(self), name)(*arguments)
        )
