"""The style method's self-looped motion along one curve."""

from hman_control.curves.curve import Curve
from hman_control.learning.generator import Motion


class StyleGenerator:
    """Integrates progress along the curve, so the position never drifts off it."""

    def __init__(self, curve: Curve, v_c: float, kappa_c: float) -> None:
        self.curve, self.s, self._v_c, self._kappa_c = curve, 0.0, v_c, kappa_c

    def _motion(self, s: float) -> Motion:
        x, y, tx, ty, curvature = self.curve.at(s)
        speed = self._v_c * (1 + (curvature / self._kappa_c) ** 4) ** (-1 / 12)
        return x, y, speed * tx, speed * ty

    def seek(self, s: float) -> Motion:
        """Jump to progress `s`."""
        self.s = s if self.curve.closed else min(max(s, 0.0), self.curve.length)
        x, y, vx, vy = self._motion(self.s)
        ended = not self.curve.closed and s >= self.curve.length
        return (x, y, 0.0, 0.0) if ended else (x, y, vx, vy)

    def step(self, dt: float) -> Motion:
        """Advance by `dt` seconds."""
        middle = self.s + dt / 2 * abs(complex(*self._motion(self.s)[2:]))
        return self.seek(self.s + dt * abs(complex(*self._motion(middle)[2:])))

    def velocity_at(self, s: float, x: float, y: float) -> tuple[float, float]:
        """Return the velocity for a hand whose closest point is at `s`."""
        return self._motion(s)[2:]
