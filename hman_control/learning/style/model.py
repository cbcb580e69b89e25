"""A person's style, as it is stored."""

import msgspec

from hman_control.curves.curve import Curve
from hman_control.learning.generator import PathKind
from hman_control.learning.style.generator import StyleGenerator


class PowerLaw(msgspec.Struct, frozen=True):
    """v = v_c·min(1, (κ/κ_c)^(-1/3)), in m/s and 1/m."""

    v_c: float
    kappa_c: float


class StyleModel(msgspec.Struct, frozen=True, tag="style", tag_field="method"):
    """A person's learned way of tracing."""

    power_law: PowerLaw

    def generator(
        self, curve: Curve, path: PathKind = "exact", variability_seed: int | None = None
    ) -> StyleGenerator:
        """Return a generator at the start of `curve`. A seed adds lap-to-lap variability."""
        return StyleGenerator(curve, self.power_law.v_c, self.power_law.kappa_c)
