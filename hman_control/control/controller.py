"""One powered trial, from the first force to the last: approach, trace, pause, ramp out."""

import math
from collections.abc import Callable

from hman_control.control.modes.base import Mode, ModeContext, mode_types
from hman_control.control.modes.guidance import Approach
from hman_control.control.plugins import FieldForce
from hman_control.control.ramp import Ramp
from hman_control.control.robot_model import PersonForce, RobotModel
from hman_control.control.safety.monitors import Monitors
from hman_control.control.safety.stage import FadedForce, SafetyStage
from hman_control.control.sample import Sample, ServoState
from hman_control.control.settings import Settings
from hman_control.control.tasks import TracingTask
from hman_control.curves.tracker import closest_arc
from hman_control.learning.model import Model, Motion
from hman_drivers.robot import Impedance, State

MODE_TYPES = mode_types()
APPROACH_TIMEOUT = 15.0
"""Seconds beyond its own length after which an approach that is held back is given up."""
NEAR = 0.015
"""Metres from the path within which assist and follow resume with no approach."""
LONGEST_REST, LEAST_PROGRESS = 120.0, 0.02
"""A trial of so many laps is given up after these seconds without these metres of progress."""


class Controller:
    """The controller of one powered trial. It commands until the force has been ramped out."""

    def __init__(self, task: TracingTask, robot: RobotModel, read: Callable[[], State]) -> None:
        self._task, self._robot, self._length = task, robot, task.curve.length
        self._settings = task.settings
        self._gains = robot.gains(task.settings.stiffness_n_per_m, task.settings.damping_n_s_per_m)
        self._context = ModeContext(task.plan, task.readout, robot, task.settings)
        self._person_force = PersonForce(robot) if task.settings.adapt else None
        self._monitors = Monitors(robot)
        self.safety = SafetyStage(robot)
        # They come in from the last to the first, and go out from the first to the last.
        self.drive, self._grip, self._brake = Ramp(1.0, 0.5), Ramp(0.4, 0.8), Ramp(0.2, 0.3)
        self._field = None if task.field is None else FieldForce(task.field, robot.period)
        state = read()  # Only now, as loading a field can take seconds.
        self._target: Motion = (state.x, state.y, 0.0, 0.0)
        self.reference = self._target
        self.paused = False
        self.elapsed = 0.0
        """Seconds of tracing so far."""
        self._last_progress = (0.0, 0.0)
        self.gave_up: str | None = None
        self.laps = 0.0
        self._field_force: FadedForce | None = None
        self._begin(state, 0.0)

    def adjust(self, settings: Settings, state: State) -> None:
        """Change the live settings, with no step in force."""
        switched = settings.mode != self._settings.mode and self.servo_state is ServoState.TRACING
        self._settings = settings
        self._gains = self._robot.gains(settings.stiffness_n_per_m, settings.damping_n_s_per_m)
        if switched and not self._mode.on_curve:
            s, near = self._closest(state)
            (self._enter_mode if near else self._approach)(state, s)
        elif switched:
            self._enter_mode(state, self._mode.s)
        else:
            self.safety.hand_over(new_reference=False)

    def adapted_model(self) -> Model | None:
        """Return the model as it has adapted to the partner, if it was set to."""
        adaptation = self._context.adaptation
        return adaptation.model(self._context.tempo(self._settings)) if adaptation else None

    def finish(self) -> None:
        """Begin to ramp out."""
        self.servo_state = ServoState.STOPPING

    def command(self, state: State, dt: float, applied: tuple[float, float]) -> Impedance | None:
        """Return the next command, or None once the trial is over. Raise `Fault` if unsafe."""
        slip = state.vx - self._target[2], state.vy - self._target[3]
        self._monitors.check(state, dt, applied, slip)
        self._advance_state(state, dt)
        servo_state = self.servo_state
        tracing, stopping = servo_state is ServoState.TRACING, servo_state is ServoState.STOPPING
        going = tracing or servo_state is ServoState.APPROACHING
        drive = self.drive.advance(going, dt)
        grip = self._grip.advance(going or drive > 0, dt)
        brake = self._brake.advance(not stopping or grip > 0, dt)
        if stopping and brake == 0:
            return None
        demand = self._mode.demand(state, dt, drive, self._gains, self._settings)
        self.laps = laps = self._mode.s / self._length
        if self._field is not None:
            reference = demand.reference or demand.target
            self._field_force = self._field.force(tracing, state, reference, laps, dt)
        command = self.safety.command(demand, state, dt, grip, brake, self._field_force)
        if self._person_force:
            self._context.force = self._person_force.update(state, dt, command.force_on(state))
        self._target = command[:4]
        self.reference = demand.reference or self._target
        return command

    def annotate(self, sample: Sample) -> None:
        """Fill in the columns that only a controller knows."""
        sample.ref_x, sample.ref_y, sample.ref_vx, sample.ref_vy = self.reference
        sample.desired_fx, sample.desired_fy = self.safety.desired
        sample.ramp, sample.help = self.drive.level, self._context.fading.level
        if self._field_force is not None:
            sample.field_fx, sample.field_fy, _ = self._field_force

    def _advance_state(self, state: State, dt: float) -> None:
        servo_state = self.servo_state
        if servo_state is ServoState.TRACING and not self.paused:
            self.elapsed += dt
            if self._mode.finished or self._task.extent.reached(self.elapsed, self.laps):
                self.finish()
            elif self._task.extent.duration is None:
                self._expect_progress()
        elif servo_state is ServoState.STOPPING:
            return
        elif self.paused:
            self.servo_state = ServoState.PAUSED
        elif servo_state is ServoState.PAUSED:
            if self._grip.level == 0:
                self._resume(state)
        elif self._mode.finished:
            self._set_off(state._replace(vx=0.0, vy=0.0), self._mode.s)
        else:
            self._approach_left -= dt
            if self._approach_left < 0:
                self.gave_up = "the handle was held back and never reached the curve"
                self.finish()

    def _expect_progress(self) -> None:
        when, s = self._last_progress
        if abs(self._mode.s - s) > LEAST_PROGRESS:
            self._last_progress = self.elapsed, self._mode.s
        elif self.elapsed - when > LONGEST_REST:
            self.gave_up = f"the handle made no progress for {LONGEST_REST:g} s"
            self.finish()

    def _begin(self, state: State, s: float) -> None:
        (self._approach if MODE_TYPES[self._settings.mode].on_curve else self._set_off)(state, s)

    def _resume(self, state: State) -> None:
        mode = MODE_TYPES[self._settings.mode]
        if self.elapsed == 0 or not mode.on_curve:
            self._begin(state, self._mode.s)
            return
        s, near = self._closest(state)
        # An approach heads for one point, so it would fight a person who has traced on.
        (self._set_off if near and not mode.leads else self._approach)(state, s)

    def _closest(self, state: State) -> tuple[float, bool]:
        """Return the progress at the closest point of the path, and whether that is near."""
        track = self._task.plan.track
        distance = closest_arc(track.path, state.x, state.y, track.distance_at(self._mode.place()))
        x, y, _, _, _ = track.path.at(distance)
        return track.progress_at(distance), math.hypot(x - state.x, y - state.y) < NEAR

    def _set_off(self, state: State, s: float) -> None:
        self.servo_state, self.drive = ServoState.TRACING, Ramp(1.0, 0.5)
        self._enter_mode(state, s)

    def _approach(self, state: State, s: float) -> None:
        x, y, _, _ = self._context.generator.seek(s)
        approach = Approach(state, x, y, s, self._robot)
        self._mode: Mode = approach
        self._approach_left = approach.duration + APPROACH_TIMEOUT
        self.drive = Ramp(0.4, 0.5)
        self.servo_state = ServoState.APPROACHING
        self.safety.hand_over(new_reference=True)

    def _enter_mode(self, state: State, s: float) -> None:
        mode = MODE_TYPES[self._settings.mode]
        self._mode = mode(self._context, self._settings, s, state)
        self.safety.hand_over(new_reference=True)
