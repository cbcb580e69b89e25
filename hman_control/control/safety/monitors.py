"""Watching a powered robot for signs that the loop no longer does what it believes."""

import math

from hman_control.control.robot_model import RobotModel
from hman_drivers.errors import RobotError
from hman_drivers.robot import State

WATCHDOG = 0.033
"""Seconds of silence, from either process or the encoders, after which the motors are cut.

It leaves 17 ms for the cut to reach the motors within the 50 ms promised.
"""


class Fault(RobotError):
    """Something unsafe was seen. The message is the reason that is latched."""


class EncoderFault(Fault):
    """The position can no longer be trusted, so only a new connection clears it."""


OUTSIDE = 0.02
"""Metres beyond the workspace that no end stop allows: the origin or the scale is wrong."""
SUDDEN = 1.1
"""The change of velocity in m/s, from one sample to the next, that no hand can make."""


class StuckEncoder:
    """One cable's count stands exactly still although the handle must be moving."""

    LIKELY_FRICTION, STICKING = 2.0, 2.8
    """Newtons of friction, and of force that it holds still, even if the profile says less."""

    def __init__(self, robot: RobotModel) -> None:
        # Sticking friction can hide twice its size in force, and no arm is rigid to one count.
        self._force_change = 1.0 + 2 * max(*robot.profile.dynamics.coulomb_n, self.LIKELY_FRICTION)
        self._travel = math.inf
        self._speed = self._force = self._still = 0.0

    def check(self, travel: float, speed: float, force: float, elapsed: float) -> None:
        """Take the cable's travel, speed and force, `elapsed` seconds after the last sample."""
        if abs(travel - self._travel) > 1e-7:
            self._travel, self._speed, self._force, self._still = travel, speed, force, 0.0
            return
        self._still += elapsed
        if self._still > 0.015 and (
            (abs(self._speed) > 0.08 and abs(self._speed) * self._still > 0.004)
            or (abs(force) > self.STICKING and abs(force - self._force) > self._force_change)
        ):
            raise EncoderFault("stale encoder: its count stands still while the handle is driven")


class Runaway:
    """The handle gains speed against the force, as that force would drive it and an arm."""

    GAIN, LEAST_FORCE = 0.4, 2.0

    def __init__(self, robot: RobotModel) -> None:
        self._mass = max(robot.profile.dynamics.mass_kg)
        self._first = self._first_speed = self._best = self._expected = self._stalled = 0.0

    def check(self, vx: float, vy: float, fx: float, fy: float, dt: float) -> None:
        """Take the handle's velocity and the force last applied."""
        force = math.hypot(fx, fy)
        against = -(vx * fx + vy * fy) / force if force > self.LEAST_FORCE else 0.0
        self._stalled = 0.0 if against > self._best else self._stalled + dt
        if against <= 0 or self._best <= 0 or self._stalled > 0.025:
            self._first = self._best = max(against, 0.0)
            self._first_speed = math.hypot(vx, vy)
            self._expected = self._stalled = 0.0
            return
        self._best = max(self._best, against)
        self._expected += force / self._mass * dt
        gained = against - self._first
        # A force that turns to face a fast hand raises `against` too, with no gain in speed.
        faster = math.hypot(vx, vy) - self._first_speed > self.GAIN / 2
        if faster and gained > self.GAIN and 0.15 < gained / self._expected < 4:
            raise Fault(
                "runaway: the handle speeds up against the force, as with a reversed motor or "
                "encoder; run `hman check`"
            )


class Oscillation:
    """One axis's velocity error swings quickly, and keeps growing or stays violent.

    A steady tremor below `VIOLENT` does not trip it.
    """

    NOTICED, VIOLENT, SLOWEST_SWING, SWINGS = 0.05, 0.25, 0.2, 5

    def __init__(self) -> None:
        self._side, self._peak, self._elapsed = 1.0, 0.0, 0.0
        self._last = self._before_last = math.inf
        self._swings = 0

    def check(self, error: float, dt: float) -> None:
        """Take the handle's velocity less the target's."""
        self._elapsed += dt
        swing = self._side * error
        if swing > -self.NOTICED:
            if swing > self._peak:
                self._peak = swing
            return
        worse = self._peak > min(1.1 * self._before_last, self.VIOLENT)
        self._swings = self._swings + 1 if worse and self._elapsed < self.SLOWEST_SWING else 0
        self._before_last, self._last = self._last, self._peak
        self._side, self._peak, self._elapsed = -self._side, -swing, 0.0
        if self._swings >= self.SWINGS:
            raise Fault("growing oscillation: lower the stiffness, or check the link's delay")


class Monitors:
    """All the checks on a powered robot's state. Each raises a `Fault` with its reason."""

    def __init__(self, robot: RobotModel) -> None:
        self._speed_limit = robot.profile.limits.handle_speed_m_per_s
        self._edges = [size / 2 + OUTSIDE for size in robot.profile.workspace_m]
        self._oldest = WATCHDOG + robot.description.loop_delay
        self._encoders = StuckEncoder(robot), StuckEncoder(robot)
        self._runaway = Runaway(robot)
        self._swings = Oscillation(), Oscillation()
        self._last: State | None = None

    def check(
        self, state: State, dt: float, force: tuple[float, float], slip: tuple[float, float]
    ) -> None:
        """Check a state, given the force applied before it and its velocity less the target's."""
        x, y, vx, vy, age = state[:5]
        if dt > WATCHDOG:
            raise Fault(f"the control loop stalled for {1e3 * dt:.0f} ms")
        if age > self._oldest:
            raise Fault(f"stale data: the robot has been silent for {1e3 * age:.0f} ms")
        last, self._last = self._last or state, state
        elapsed = max(dt + last.age - age, 0.0)
        jump = math.hypot(x - last.x - last.vx * elapsed, y - last.y - last.vy * elapsed)
        if jump > 0.002 + SUDDEN * max(elapsed, dt, 0.005):
            raise EncoderFault(f"the encoders jumped by {1e3 * jump:.0f} mm")
        if abs(x) > self._edges[0] or abs(y) > self._edges[1]:
            raise EncoderFault(
                f"the handle reads ({x:.3f}, {y:.3f}) m, outside the workspace: "
                "the origin or the scale is wrong"
            )
        fx, fy = force
        self._runaway.check(vx, vy, fx, fy, dt)
        speed = math.hypot(vx, vy)
        if speed > self._speed_limit:
            raise Fault(f"the handle's speed of {speed:.2f} m/s is over the limit")
        # The cables of `hman_drivers.differential`, written out because this runs every tick.
        self._encoders[0].check(y - x, vy - vx, (fy - fx) / 2, elapsed)
        self._encoders[1].check(y + x, vy + vx, (fy + fx) / 2, elapsed)
        self._swings[0].check(slip[0], dt)
        self._swings[1].check(slip[1], dt)
