"""Keeping hold of the closest point of a track, for the modes in which the person sets the pace."""

import math

from hman_control.control.robot_model import Gains, RobotModel, held_stable
from hman_control.curves.track import Track
from hman_control.curves.tracker import closest_arc
from hman_control.learning.model import Motion
from hman_drivers.robot import State

CUSHION = 0.01
"""Metres into a one-sided wall at which its damping is whole, so that touching it is no step."""
ARRIVED = 0.003
"""Metres from the end of an open curve that count as being there."""


def wall(depth: float, sinking: float, gains: Gains) -> tuple[float, float]:
    """Return the position and velocity, relative to the handle's, that render a one-sided wall.

    Both point out of the wall, into which the handle is `depth` deep and `sinking` at some speed.
    It pushes and never sticks.
    """
    if depth <= 0:
        return 0.0, 0.0
    slip = sinking * depth / CUSHION if depth < CUSHION else sinking
    return depth, max(slip, -depth * gains.stiffness / max(gains.damping, 1e-9))


def target_beside(
    state: State, tx: float, ty: float, along: tuple[float, float], across: tuple[float, float]
) -> Motion:
    """Return the handle's motion plus a distance and a speed along (tx, ty), and to its left."""
    (ahead, onward), (left, leftward) = along, across
    return (
        state.x + ahead * tx - left * ty,
        state.y + ahead * ty + left * tx,
        state.vx + onward * tx - leftward * ty,
        state.vy + onward * ty + leftward * tx,
    )


class ClosestPoint:
    """The handle's place and velocity in the frame of the closest point. It keeps its branch."""

    def __init__(self, track: Track, robot: RobotModel, s: float) -> None:
        self._track, self.path, self._delay = track, track.path, robot.delay
        self._caps = robot.stable_gains(robot.delay)
        self.s, self.distance = s, track.distance_at(s)
        self.left = math.inf
        """Metres to the end of an open path."""

    def update(self, state: State) -> None:
        """Follow the handle."""
        path, (x, y, vx, vy) = self.path, state[:4]
        self.distance = distance = closest_arc(path, x, y, self.distance)
        self.s = self._track.progress_at(distance)
        self.x, self.y, self.tx, self.ty, _ = near_x, near_y, tx, ty, _ = path.at(distance)
        self.aside = tx * (y - near_y) - ty * (x - near_x)
        self.forward, self.sideways = tx * vx + ty * vy, tx * vy - ty * vx
        self._beyond = 0.0
        if not path.closed:
            self.left = path.length - distance
            if distance <= 0 or self.left <= 0:
                self._beyond = tx * (x - near_x) + ty * (y - near_y)

    def stable(self, gains: Gains) -> Gains:
        """Return the gains that the safety stage will leave of these."""
        return held_stable(*gains, self._caps, self._delay)

    def end_stop(self, gains: Gains, free: float = 0.0) -> tuple[float, float]:
        """Return `wall`, along the tangent, for a handle more than `free` past an open end."""
        if self._beyond == 0:
            return 0.0, 0.0
        side = math.copysign(1.0, self._beyond)
        depth, slip = wall(side * self._beyond - free, side * self.forward, gains)
        return -side * depth, -side * slip
