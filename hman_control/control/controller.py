"""One powered trial, from the first force to the last: approach, trace, pause, ramp out."""

import math
from collections.abc import Callable

from hman_control.control.approach import Approach
from hman_control.control.assist import Assist
from hman_control.control.follow import Follow
from hman_control.control.law import Law
from hman_control.control.lead import Lead
from hman_control.control.monitors import Monitors
from hman_control.control.partnership import Partnership
from hman_control.control.person_force import PersonForce
from hman_control.control.ramp import Ramp
from hman_control.control.rig import Rig
from hman_control.control.safety import SafetyStage
from hman_control.control.settings import ModeName, Settings
from hman_control.control.states import Phase
from hman_control.control.tasks import TracingTask
from hman_control.curves.tracker import closest_arc
from hman_control.learning.generator import Model, Motion
from hman_drivers.robot import Impedance, State

MODES: dict[ModeName, Callable[[Partnership, Settings, float, State], Law]] = {
    "lead": Lead,
    "assist": Assist,
    "follow": Follow,
}

PATIENCE = 15.0
"""Seconds beyond its own length after which an approach that is held back is given up."""
NEAR = 0.015
"""Metres from the path within which assist and follow resume with no approach."""
LONGEST_REST, LEAST_PROGRESS = 120.0, 0.02
"""A trial of so many laps is given up after these seconds without these metres of progress."""


class Controller:
    """Gives a command for each state, until the force has been ramped out."""

    def __init__(self, task: TracingTask, rig: Rig, state: State) -> None:
        self._task, self._rig, self._length = task, rig, task.curve.length
        self._settings = task.settings
        self._gains = rig.gains(task.settings.stiffness_n_per_m, task.settings.damping_n_s_per_m)
        self._partnership = Partnership(task.plan, rig, task.settings)
        self._person_force = PersonForce(rig) if task.settings.adapt else None
        self._monitors = Monitors(rig)
        self.safety = SafetyStage(rig)
        # They come in from the last to the first, and go out from the first to the last.
        self.drive, self._grip, self._brake = Ramp(1.0, 0.5), Ramp(0.4, 0.8), Ramp(0.2, 0.3)
        self._target: Motion = (state.x, state.y, 0.0, 0.0)
        self.reference = self._target
        self.paused = False
        self.elapsed = 0.0
        """Seconds of tracing so far."""
        self._last_progress = (0.0, 0.0)
        self.gave_up: str | None = None
        self._approach(state, 0.0)

    @property
    def laps(self) -> float:
        """Progress along the curve, in laps."""
        return self._law.s / self._length

    @property
    def help_level(self) -> float:
        """The share of its help that assist mode now gives."""
        return self._partnership.fading.level

    def adjust(self, settings: Settings, state: State) -> None:
        """Change the live settings, with no step in force."""
        switched = settings.mode != self._settings.mode and self.phase is Phase.TRACING
        self._settings = settings
        self._gains = self._rig.gains(settings.stiffness_n_per_m, settings.damping_n_s_per_m)
        if switched:
            self._enter_mode(state, self._law.s)
        else:
            self.safety.hand_over(new_reference=False)

    def adapted_model(self) -> Model | None:
        """Return the model as it has adapted to the partner, if it was set to."""
        adaptation = self._partnership.adaptation
        return adaptation.model(self._partnership.tempo(self._settings)) if adaptation else None

    def finish(self) -> None:
        """Begin to ramp out."""
        self.phase = Phase.STOPPING

    def command(self, state: State, dt: float, applied: tuple[float, float]) -> Impedance | None:
        """Return the next command, or None once the trial is over. Raise `Fault` if unsafe."""
        slip = state.vx - self._target[2], state.vy - self._target[3]
        self._monitors.check(state, dt, applied, slip)
        self._advance_phase(state, dt)
        phase = self.phase
        going = phase is Phase.TRACING or phase is Phase.APPROACHING
        drive = self.drive.advance(going, dt)
        grip = self._grip.advance(going or drive > 0, dt)
        brake = self._brake.advance(phase is not Phase.STOPPING or grip > 0, dt)
        if phase is Phase.STOPPING and brake == 0:
            return None
        demand = self._law.demand(state, dt, drive, self._gains, self._settings)
        command = self.safety.command(demand, state, dt, grip, brake)
        if self._person_force:
            self._partnership.force = self._person_force.update(state, dt, command.force_on(state))
        self._target = command[:4]
        self.reference = demand.reference or self._target
        return command

    def _advance_phase(self, state: State, dt: float) -> None:
        phase = self.phase
        if phase is Phase.STOPPING:
            return
        if self.paused:
            self.phase = Phase.PAUSED
        elif phase is Phase.TRACING:
            self.elapsed += dt
            if self._law.finished or self._task.extent.reached(self.elapsed, self.laps):
                self.finish()
            elif self._task.extent.duration is None:
                self._expect_progress()
        elif phase is Phase.PAUSED:
            if self._grip.level == 0:
                self._resume(state)
        elif self._law.finished:
            self._set_off(state._replace(vx=0.0, vy=0.0), self._law.s)
        else:
            self._patience -= dt
            if self._patience < 0:
                self.gave_up = "the handle was held back and never reached the curve"
                self.finish()

    def _expect_progress(self) -> None:
        when, s = self._last_progress
        if abs(self._law.s - s) > LEAST_PROGRESS:
            self._last_progress = self.elapsed, self._law.s
        elif self.elapsed - when > LONGEST_REST:
            self.gave_up = f"the handle made no progress for {LONGEST_REST:g} s"
            self.finish()

    def _resume(self, state: State) -> None:
        if self.elapsed == 0:
            self._approach(state, self._law.s)
            return
        track = self._task.plan.track
        distance = closest_arc(track.path, state.x, state.y, track.distance_at(self._law.s))
        x, y, _, _, _ = track.path.at(distance)
        # An approach heads for one point, so it would fight a person who has traced on.
        if self._settings.mode != "lead" and math.hypot(x - state.x, y - state.y) < NEAR:
            self._set_off(state, track.progress_at(distance))
        else:
            self._approach(state, track.progress_at(distance))

    def _set_off(self, state: State, s: float) -> None:
        self.phase, self.drive = Phase.TRACING, Ramp(1.0, 0.5)
        self._enter_mode(state, s)

    def _approach(self, state: State, s: float) -> None:
        x, y, _, _ = self._partnership.generator.seek(s)
        approach = Approach(state, x, y, s, self._rig)
        self._law: Law = approach
        self._patience = approach.duration + PATIENCE
        self.drive = Ramp(0.4, 0.5)
        self.phase = Phase.APPROACHING
        self.safety.hand_over(new_reference=True)

    def _enter_mode(self, state: State, s: float) -> None:
        mode = MODES[self._settings.mode]
        self._law = mode(self._partnership, self._settings, s, state)
        self.safety.hand_over(new_reference=True)
