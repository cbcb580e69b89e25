"""Follow mode: the person sets the progress, and the robot only holds them to the curve."""

from hman_control.control.law import Demand
from hman_control.control.partnership import Partnership
from hman_control.control.rig import Gains
from hman_control.control.settings import Settings
from hman_control.control.tether import ARRIVED, Tether, target_beside
from hman_drivers.robot import State


class Follow:
    """A spring and damper across the track, and nothing along it."""

    def __init__(
        self, partnership: Partnership, settings: Settings, s: float, state: State
    ) -> None:
        self._partnership, self._delay = partnership, partnership.rig.delay
        self._tether = Tether(partnership.plan.track, partnership.rig, s)
        self.s, self.finished = s, False

    def demand(
        self, state: State, dt: float, drive: float, gains: Gains, settings: Settings
    ) -> Demand:
        """Hold the handle to the track, and publish the learned velocity for where it is."""
        tether = self._tether
        tether.update(state)
        self.s, self.finished = tether.s, tether.left < ARRIVED
        stiffness, damping = gains = tether.stable(gains)
        across, slip = -tether.aside, -tether.sideways

        # The force lands a moment later, when the track has turned. Of the normal here and the
        # normal there, it takes the one that drives the handle along at neither place.
        tx, ty = tether.tx, tether.ty
        _, _, then_tx, then_ty, _ = tether.path.at(tether.distance + tether.forward * self._delay)
        turn = tx * then_ty - ty * then_tx
        if (stiffness * across + damping * slip) * turn * tether.forward > 0:
            tx, ty = then_tx, then_ty

        target = target_beside(state, tx, ty, tether.end_stop(gains), (across, slip))
        learned = self._partnership.velocity_for(tether, state.x, state.y, settings, drive * dt)
        return Demand(target, stiffness, damping, 0.0, 0.0, (tether.x, tether.y, *learned))
