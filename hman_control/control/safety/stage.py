"""The one stage that every command passes on its way to the motors."""

import math
from typing import NamedTuple

from hman_control.control.ramp import smoothstep
from hman_control.control.robot_model import Gains, RobotModel, held_stable, top_speed, walls_of
from hman_control.control.safety.monitors import Fault
from hman_control.learning.model import Motion
from hman_drivers.profile import Limits
from hman_drivers.robot import Impedance, State

CATCH_UP = 10.0
"""Per second: how fast a reference that was held back closes the last of its gap."""


class Demand(NamedTuple):
    """What a mode asks of the motors, before ramps and limits."""

    target: Motion
    stiffness: float
    damping: float
    fx: float
    fy: float
    reference: Motion | None = None
    """What to publish, where the target is not the reference but is tied to the handle.

    Such a target, like the closest point of the curve, moves at the person's own speed.
    Its loop closes through the host even on a robot that renders springs itself.
    """


FadedForce = tuple[float, float, float]
"""A field's fx and fy as faded, and how far they have faded in."""


def shortened(x: float, y: float, limit: float) -> tuple[float, float]:
    """Return the vector, cut to a length of `limit` along its own direction."""
    size = math.hypot(x, y)
    return (x * limit / size, y * limit / size) if size > limit else (x, y)


def limited_motion(last: Motion, wanted: Motion, dt: float, limits: Limits) -> Motion:
    """Return `wanted` if it can follow `last` within the limits, and else a step toward it."""
    x, y, vx, vy = last
    to_x, to_y, to_vx, to_vy = wanted
    speed, acceleration = limits.reference_speed_m_per_s, limits.reference_acceleration_m_per_s2
    change = acceleration * dt
    gap_x, gap_y = to_x - x - (vx + to_vx) * dt / 2, to_y - y - (vy + to_vy) * dt / 2
    gap = math.hypot(gap_x, gap_y)
    if (
        gap <= change * dt / 2 + 5e-6
        and math.hypot(to_vx - vx, to_vy - vy) <= change
        and math.hypot(to_vx, to_vy) <= speed
    ):
        return wanted
    close_x, close_y = shortened(CATCH_UP * gap_x, CATCH_UP * gap_y, math.sqrt(acceleration * gap))
    goal_vx, goal_vy = shortened(to_vx + close_x, to_vy + close_y, speed)
    dvx, dvy = shortened(goal_vx - vx, goal_vy - vy, change)
    return x + (vx + dvx / 2) * dt, y + (vy + dvy / 2) * dt, vx + dvx, vy + dvy


SPRING_SHARE = 0.8
"""The share of the force limit that the spring may take, so that damping still acts beyond it."""
WALL_STIFFNESS, WALL_DAMPING = 2000.0, 60.0
WALL_DEPTH = 0.003
"""Metres into a wall at which its damping is whole, and no force points outward any more."""
FIELD_BRAKING = 0.6
"""The share of the wall's gains with which a field is held back. The mode may use the rest."""
FIELD_WARNING = 0.07
"""Seconds ahead of a wall, at the handle's speed, from which a trial with a field brakes."""
HANDOVER = 0.5
"""Seconds over which the force of one mode gives way to the next one's."""


def _confined(wanted: Motion, last: Motion, walls: tuple[float, float]) -> Motion:
    """Stop a target at the walls. One that starts beyond them, with the handle, may come in."""
    x, y, vx, vy = wanted
    most_x, most_y = max(walls[0], abs(last[0])), max(walls[1], abs(last[1]))
    if abs(x) > most_x:
        x, vx = math.copysign(most_x, x), 0.0
    if abs(y) > most_y:
        y, vy = math.copysign(most_y, y), 0.0
    return x, y, vx, vy


class SafetyStage:
    """The stage that turns a mode's demand into a command within all of the profile's limits."""

    def __init__(self, robot: RobotModel) -> None:
        self._robot, self._limits = robot, robot.profile.limits
        self._true_walls, self._walls = walls_of(robot.profile), (math.inf, math.inf)
        self._host_caps = robot.stable_gains(robot.delay)
        self._spring_caps = robot.stable_gains(robot.spring_delay)
        self._wall = Gains(*map(min, self._host_caps, (WALL_STIFFNESS, WALL_DAMPING)))
        stiffness, damping = (FIELD_BRAKING * gain for gain in self._wall)
        self._field_gains = min(stiffness, damping / FIELD_WARNING), damping
        self._force_limit = robot.force_limit
        self._top_speed = top_speed(robot.profile)
        self._most_change = self._limits.force_slew_n_per_s * robot.period
        self._target: Motion | None = None
        self._force = self._unwalled = self._carried = (0.0, 0.0)
        self._handover = 0.0
        self.desired = (0.0, 0.0)
        """The force that the last demand asked for, before any limit."""

    def hand_over(self, new_reference: bool) -> None:
        """Carry the present force into the next demand, and fade the difference out."""
        self._handover = HANDOVER
        if new_reference:
            self._target = None

    def command(
        self,
        demand: Demand,
        state: State,
        dt: float,
        grip: float,
        brake: float,
        field: FadedForce | None = None,
    ) -> Impedance:
        """Limit a demand. `grip` ramps its spring and feed-forward, and `brake` its damping."""
        target, stiffness, damping, push_x, push_y, reference = demand
        x, y, vx, vy = state[:4]
        to_x, to_y, to_vx, to_vy = target
        asked_x = grip * (push_x + stiffness * (to_x - x)) + brake * damping * (to_vx - vx)
        asked_y = grip * (push_y + stiffness * (to_y - y)) + brake * damping * (to_vy - vy)
        if field is not None:
            field_x, field_y, level = field
            asked_x, asked_y = asked_x + field_x, asked_y + field_y
        self.desired = asked_x, asked_y
        if not math.isfinite(asked_x + asked_y):
            self.desired = (0.0, 0.0)
            raise Fault("the command is not a finite number")

        if self._walls != self._true_walls:
            # A handle that starts beyond a wall is not thrown in: the wall closes behind it.
            (true_x, true_y), (wall_x, wall_y) = self._true_walls, self._walls
            self._walls = max(true_x, min(wall_x, abs(x))), max(true_y, min(wall_y, abs(y)))
        wall_x, wall_y = self._walls
        tied = reference is not None
        if tied:
            self._target = None
            caps, delay = self._host_caps, self._robot.delay
        else:
            if self._target is not None:
                if not (-wall_x <= to_x <= wall_x and -wall_y <= to_y <= wall_y):
                    target = _confined(target, self._target, self._walls)
                target = limited_motion(self._target, target, dt, self._limits)
            to_x, to_y, to_vx, to_vy = self._target = target
            caps, delay = self._spring_caps, self._robot.spring_delay

        limit = self._force_limit
        dx, dy = to_x - x, to_y - y
        stiffness, damping = held_stable(stiffness, damping, caps, delay)
        damping *= brake
        stiffness = grip * min(stiffness, SPRING_SHARE * limit / (math.hypot(dx, dy) + 1e-12))
        spring_x = stiffness * dx + damping * (to_vx - vx)
        spring_y = stiffness * dy + damping * (to_vy - vy)
        fx, fy = spring_x + grip * push_x, spring_y + grip * push_y

        if field is not None:
            k, b = self._field_gains
            if size := math.hypot(field_x, field_y):
                # The cap fades too, or a huge force would outrun the fade. A field also gives way
                # as the handle, moving with it, nears the top speed: 0.1 m/s short, to 3.6 N.
                most = b * (self._top_speed - (vx * field_x + vy * field_y) / size)
                if size > most or size > level * limit:
                    share = max(min(most, level * limit), 0.0) / size
                    field_x, field_y = share * field_x, share * field_y
            # Would its speed and the field together take the handle to a wall?
            if not -wall_x < (ahead := x + (field_x + b * vx) / k) < wall_x:
                field_x = self._off_wall(field_x, x, vx, math.copysign(wall_x, ahead), level)
            if not -wall_y < (ahead := y + (field_y + b * vy) / k) < wall_y:
                field_y = self._off_wall(field_y, y, vy, math.copysign(wall_y, ahead), level)
            fx, fy = fx + field_x, fy + field_y
        if self._handover > 0:
            fx, fy = self._blend(fx, fy, dt)
        self._unwalled = fx, fy
        if not (-wall_x <= x <= wall_x and -wall_y <= y <= wall_y):
            fx = self._walled(fx, x, vx, wall_x, stiffness, damping, brake)
            fy = self._walled(fy, y, vy, wall_y, stiffness, damping, brake)

        fx, fy = shortened(fx, fy, limit)
        last_x, last_y = self._force
        change_x, change_y = shortened(fx - last_x, fy - last_y, self._most_change)
        self._force = fx, fy = last_x + change_x, last_y + change_y
        if tied:
            return Impedance(to_x, to_y, to_vx, to_vy, 0.0, 0.0, fx, fy, limit)
        return Impedance(
            to_x, to_y, to_vx, to_vy, stiffness, damping, fx - spring_x, fy - spring_y, limit
        )

    def _off_wall(
        self, force: float, position: float, velocity: float, wall: float, level: float
    ) -> float:
        """Return one axis of a field that is giving way to a spring and damper toward a wall.

        A field that was cut off only at the wall would chatter there, and a handle that it had sped
        up would go on into the end stop. Within the wall, the wall's own damping takes over.
        """
        stiffness, damping = self._field_gains
        side = math.copysign(1.0, wall)
        gap = side * (wall - position)
        outside = min(max(1 + gap / WALL_DEPTH, 0.0), 1.0)
        most = stiffness * max(gap, 0.0) - outside * damping * side * velocity
        return side * min(side * force, most if most > 0 else level * most)

    def _blend(self, fx: float, fy: float, dt: float) -> tuple[float, float]:
        if self._handover == HANDOVER:
            last_x, last_y = shortened(*self._unwalled, self._force_limit)
            self._carried = last_x - fx, last_y - fy
        share = smoothstep(self._handover / HANDOVER)
        self._handover -= dt
        return fx + share * self._carried[0], fy + share * self._carried[1]

    def _walled(
        self,
        force: float,
        position: float,
        velocity: float,
        wall: float,
        stiffness: float,
        damping: float,
        level: float,
    ) -> float:
        """Add one axis's wall, which tops the mode's own gains up to what is stable."""
        depth = abs(position) - wall
        if depth <= 0:
            return force
        side, inside = math.copysign(1.0, position), min(depth / WALL_DEPTH, 1.0)
        most_stiffness, most_damping = self._wall
        spring = max(most_stiffness - stiffness, 0.3 * most_stiffness) * depth
        damper = max(most_damping - damping, 0.2 * most_damping) * inside * side * velocity
        outward = side * force
        if outward > 0 and side * velocity >= 0:
            outward *= 1 - inside
        spring = min(spring, SPRING_SHARE * self._force_limit)
        return side * (outward - level * (level * spring + damper))
