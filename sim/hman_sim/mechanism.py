"""The handle's equations of motion, in plain floats because NumPy is slow on pairs."""

import math
from collections import deque
from dataclasses import dataclass

from hman_drivers.profile import Dynamics
from hman_sim.arm import NO_ARM, Aim, Arm

GRAVITY = 9.81
CORD_STIFFNESS = 3000.0

LONGEST_STEP = 0.0025
"""Seconds. The stiffest hand rings at 40 rad/s, so a step is a tenth of a radian of that."""


@dataclass
class Cord:
    """A cord that pulls toward -x once the handle is beyond `taut_at`. A weight has no inertia."""

    taut_at: float
    stiffness: float
    most: float
    """The tension at which the weight leaves its support."""
    highest: float = 0.0
    """The highest tension so far, as the gauge's drag pointer shows."""

    def tension(self, x: float) -> float:
        """Return the pull with the handle at `x`."""
        pull = min(max(self.stiffness * (x - self.taut_at), 0.0), self.most)
        self.highest = max(self.highest, pull)
        return pull


class Mechanism:
    """Two sliding axes with friction and end stops, lagging motors, and an arm on the handle."""

    def __init__(
        self,
        mechanics: Dynamics,
        workspace: tuple[float, float],
        start: tuple[float, float],
        time: float,
    ) -> None:
        self.mechanics = mechanics
        self.stop_x, self.stop_y = workspace[0] / 2, workspace[1] / 2
        self.time = time
        self.vx = self.vy = self.ax = self.ay = 0.0
        self.motor_fx = self.motor_fy = 0.0
        """The force that the motors truly give, after their lag."""
        self.demand = 0.0, 0.0
        """The force on the handle that the motors are heading for."""
        self.pushed = 0.0, 0.0
        self.cord: Cord | None = None
        self.hold(NO_ARM, Aim(0.0, 0.0))
        self._past: deque[tuple[float, float, float, float, float]] = deque(maxlen=2048)
        self.place(*start)

    def place(self, x: float, y: float) -> None:
        """Put the handle at rest at a place within the end stops, as if it had always been."""
        self.x = min(max(x, -self.stop_x), self.stop_x)
        self.y = min(max(y, -self.stop_y), self.stop_y)
        self.vx = self.vy = 0.0
        self._past.clear()
        self._past.append((self.time, self.x, self.y, 0.0, 0.0))

    def hold(self, arm: Arm, aim: Aim) -> None:
        """Put an arm on the handle, in place of the last."""
        self._arm, self._aim, self._aimed = arm, aim, self.time

    @property
    def person_force(self) -> tuple[float, float]:
        """The true force of the hand on the handle, the arm's inertia and any push included."""
        (mxx, mxy, myy), (bxx, bxy, byy), (kxx, kxy, kyy) = self._arm
        x, y, vx, vy, fx, fy = self._aim
        since = self.time - self._aimed
        dx, dy = x + vx * since - self.x, y + vy * since - self.y
        du, dv = vx - self.vx, vy - self.vy
        fx += kxx * dx + kxy * dy + bxx * du + bxy * dv - mxx * self.ax - mxy * self.ay
        fy += kxy * dx + kyy * dy + bxy * du + byy * dv - mxy * self.ax - myy * self.ay
        return fx + self.pushed[0], fy + self.pushed[1]

    def position_at(self, time: float) -> tuple[float, float]:
        """Return where the handle was a moment ago, or as long ago as is remembered."""
        later, _, _, later_vx, later_vy = self._past[-1]
        for then, x, y, vx, vy in reversed(self._past):
            if then <= time:
                if then == later:
                    break
                dt = time - then
                bend = 0.5 * dt / (later - then)
                return x + dt * (vx + bend * (later_vx - vx)), y + dt * (
                    vy + bend * (later_vy - vy)
                )
            later, later_vx, later_vy = then, vx, vy
        return x, y

    def run_until(self, end: float, forced: tuple[float, float] | None = None) -> None:
        """Integrate with the present inputs, or at a `forced` velocity that nothing resists.

        Each step drifts half way, applies the forces there, and drifts on, which neither feeds nor
        drains a spring. Friction is an impulse that can stop an axis but never reverse it.
        """
        time = self.time
        steps = int((end - time) / LONGEST_STEP - 1e-6) + 1
        h = (end - time) / steps
        half = h / 2
        mechanics = self.mechanics
        (mxx, mxy, myy), (bxx, bxy, byy), (kxx, kxy, kyy) = self._arm
        aim_x, aim_y, aim_vx, aim_vy, fx, fy = self._aim
        since = time + half - self._aimed
        aim_x, aim_y = aim_x + aim_vx * since, aim_y + aim_vy * since
        demand_x, demand_y = self.demand
        fx += demand_x + self.pushed[0] + bxx * aim_vx + bxy * aim_vy
        fy += demand_y + self.pushed[1] + bxy * aim_vx + byy * aim_vy
        lag = mechanics.motor_lag_s
        decay = math.exp(-h / lag) if lag else 0.0
        mean_decay = lag / h * (1 - decay)
        behind_x, behind_y = self.motor_fx - demand_x, self.motor_fy - demand_y
        (mx, my), (bx, by) = mechanics.mass_kg, mechanics.viscous_n_s_per_m
        mx, my, bx, by = (mx + mxx) / h, (my + myy) / h, (bx + bxx) / 2, (by + byy) / 2
        keep_x, keep_y, yield_x, yield_y = mx - bx, my - by, 1 / (mx + bx), 1 / (my + by)
        cx, cy = mechanics.coulomb_n
        stop_x, stop_y, remember = self.stop_x, self.stop_y, self._past.append
        x, y, vx, vy, ax, ay = self.x, self.y, self.vx, self.vy, self.ax, self.ay
        cord = self.cord
        for _ in range(steps):
            x += half * vx
            y += half * vy
            if forced:
                ux, uy = forced
            else:
                dx, dy = aim_x - x, aim_y - y
                p = keep_x * vx + fx + mean_decay * behind_x
                p += kxx * dx + kxy * dy - bxy * vy - mxy * ay
                if cord:
                    p -= cord.tension(x)
                ux = (p - cx) * yield_x if p > cx else (p + cx) * yield_x if p < -cx else 0.0
                p = keep_y * vy + fy + mean_decay * behind_y
                p += kxy * dx + kyy * dy - bxy * vx - mxy * ax
                uy = (p - cy) * yield_y if p > cy else (p + cy) * yield_y if p < -cy else 0.0
            x += half * ux
            y += half * uy
            if not -stop_x <= x <= stop_x:
                x, ux = math.copysign(stop_x, x), 0.0
            if not -stop_y <= y <= stop_y:
                y, uy = math.copysign(stop_y, y), 0.0
            ax, ay = (ux - vx) / h, (uy - vy) / h
            vx, vy = ux, uy
            behind_x *= decay
            behind_y *= decay
            aim_x += h * aim_vx
            aim_y += h * aim_vy
            time += h
            remember((time, x, y, vx, vy))
        self.time, self.x, self.y, self.vx, self.vy, self.ax, self.ay = end, x, y, vx, vy, ax, ay
        self.motor_fx, self.motor_fy = demand_x + behind_x, demand_y + behind_y
