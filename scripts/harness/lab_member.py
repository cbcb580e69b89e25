"""Robots with hidden parameters, and a lab member who follows the prompts at them."""

import math
import random
import subprocess

import tomlkit

from scripts.harness.processes import HMAN
from scripts.harness.waiting import eventually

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
    path.write_text(tomlkit.dumps({k: v for k, v in emulator.profile.items() if k in keys}))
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


def allowed_error(key, preset="realistic"):
    """Return it as a share. A dead band of 0.1 N is 2% of the load, and adds to the friction."""
    if preset == "realistic" and key in ("newtons_at_full_drive", "coulomb_n"):
        return 0.2 if key == "coulomb_n" else 0.025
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
