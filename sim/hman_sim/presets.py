"""The simulated robots that `[plant] preset` names. Every figure is a placeholder."""

from typing import Literal, NamedTuple

PresetName = Literal["ideal", "realistic"]
DEFAULT_PRESET: PresetName = "realistic"


class Imperfections(NamedTuple):
    """What a robot has that the controller's equations lack. The fields are keys of `[plant]`."""

    cable_n_per_m: float = 0.0
    cable_damping_ratio: float = 0.05
    motor_mass_share: float = 0.3
    backlash_m: float = 0.0
    stiction_ratio: float = 1.0
    dead_band_n: float = 0.0


class Preset(NamedTuple):
    """The values of the keys that a profile leaves out. Factors multiply its `[dynamics]`."""

    imperfections: Imperfections = Imperfections()
    link_jitter_s: float = 0.0
    mass_factors: tuple[float, float] = (1.0, 1.0)
    viscous_factors: tuple[float, float] = (1.0, 1.0)
    coulomb_factors: tuple[float, float] = (1.0, 1.0)
    motor_lag_factor: float = 1.0


PRESETS: dict[PresetName, Preset] = {
    "ideal": Preset(),
    "realistic": Preset(
        Imperfections(
            cable_n_per_m=20_000.0, backlash_m=5e-5, stiction_ratio=1.4, dead_band_n=0.05
        ),
        link_jitter_s=0.002,
        mass_factors=(1.15, 0.9),
        viscous_factors=(1.3, 0.8),
        coulomb_factors=(0.85, 1.25),
        motor_lag_factor=1.25,
    ),
}
