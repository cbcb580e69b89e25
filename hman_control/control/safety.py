"""The one stage that every command passes on its way to the motors."""

import math

from hman_control.control.faults import Fault
from hman_control.control.law import Demand
from hman_control.control.ramp import smoothstep
from hman_control.control.reference_limits import limited_motion, shortened
from hman_control.control.rig import Rig, held_stable, walls_of
from hman_control.learning.generator import Motion
from hman_drivers.robot import Impedance, State

SPRING_SHARE = 0.8
"""The share of the force limit that the spring may take, so that damping still acts beyond it."""
WALL_STIFFNESS, WALL_DAMPING = 2000.0, 60.0
WALL_DEPTH = 0.003
"""Metres into a wall at which its damping is whole, and no force points outward any more."""
HANDOVER = 0.5
"""Seconds over which the force of one law gives way to the next one's."""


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
    """Turns a law's demand into a command within all of the profile's limits."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._limits = rig, rig.profile.limits
        self._true_walls, self._walls = walls_of(rig.profile), (math.inf, math.inf)
        self._host_caps = rig.stable_gains(rig.delay)
        self._spring_caps = rig.stable_gains(rig.spring_delay)
        self._most_change = self._limits.force_slew_n_per_s * rig.period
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
        self, demand: Demand, state: State, dt: float, grip: float, brake: float
    ) -> Impedance:
        """Limit a demand. `grip` ramps its spring and feed-forward, and `brake` its damping."""
        target, stiffness, damping, push_x, push_y, reference = demand
        x, y, vx, vy = state[:4]
        to_x, to_y, to_vx, to_vy = target
        self.desired = desired = (
            grip * (push_x + stiffness * (to_x - x)) + brake * damping * (to_vx - vx),
            grip * (push_y + stiffness * (to_y - y)) + brake * damping * (to_vy - vy),
        )
        if not math.isfinite(desired[0] + desired[1]):
            self.desired = (0.0, 0.0)
            raise Fault("the command is not a finite number")

        if self._walls != self._true_walls:
            # A handle that starts beyond a wall is not thrown in: the wall closes behind it.
            (true_x, true_y), (wall_x, wall_y) = self._true_walls, self._walls
            self._walls = max(true_x, min(wall_x, abs(x))), max(true_y, min(wall_y, abs(y)))
        wall_x, wall_y = self._walls
        tethered = reference is not None
        if tethered:
            self._target = None
            caps, delay = self._host_caps, self._rig.delay
        else:
            if self._target is not None:
                if not (-wall_x <= to_x <= wall_x and -wall_y <= to_y <= wall_y):
                    target = _confined(target, self._target, self._walls)
                target = limited_motion(self._target, target, dt, self._limits)
            to_x, to_y, to_vx, to_vy = self._target = target
            caps, delay = self._spring_caps, self._rig.spring_delay

        limit = self._rig.force_limit
        dx, dy = to_x - x, to_y - y
        stiffness, damping = held_stable(stiffness, damping, caps, delay)
        damping *= brake
        stiffness = grip * min(stiffness, SPRING_SHARE * limit / (math.hypot(dx, dy) + 1e-12))
        spring_x = stiffness * dx + damping * (to_vx - vx)
        spring_y = stiffness * dy + damping * (to_vy - vy)
        fx, fy = spring_x + grip * push_x, spring_y + grip * push_y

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
        if tethered:
            return Impedance(to_x, to_y, to_vx, to_vy, 0.0, 0.0, fx, fy, limit)
        return Impedance(
            to_x, to_y, to_vx, to_vy, stiffness, damping, fx - spring_x, fy - spring_y, limit
        )

    def _blend(self, fx: float, fy: float, dt: float) -> tuple[float, float]:
        if self._handover == HANDOVER:
            last_x, last_y = shortened(*self._unwalled, self._rig.force_limit)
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
        """Add one axis's wall, which tops the law's own gains up to what is stable."""
        depth = abs(position) - wall
        if depth <= 0:
            return force
        side, inside = math.copysign(1.0, position), min(depth / WALL_DEPTH, 1.0)
        most_stiffness = min(self._host_caps.stiffness, WALL_STIFFNESS)
        most_damping = min(self._host_caps.damping, WALL_DAMPING)
        spring = max(most_stiffness - stiffness, 0.3 * most_stiffness) * depth
        damper = max(most_damping - damping, 0.2 * most_damping) * inside * side * velocity
        outward = side * force
        if outward > 0 and side * velocity >= 0:
            outward *= 1 - inside
        spring = min(spring, SPRING_SHARE * self._rig.force_limit)
        return side * (outward - level * (level * spring + damper))
