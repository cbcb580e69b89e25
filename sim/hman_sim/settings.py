"""What a simulated world is made of: the tables `[plant]` and `[person]` of a profile."""

from typing import Annotated, Literal, Self

import msgspec
import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike

from hman_drivers.errors import InputError
from hman_drivers.profile import (
    Dynamics,
    Friction,
    Mass,
    MetresPerCount,
    MotorLag,
    NewtonsAtFullDrive,
    SettingsTable,
    Viscosity,
)

Behaviour = Literal["auto", "tracing", "absent", "limp", "resisting"]
WiringFault = Literal[
    "reversed_motor_0",
    "reversed_motor_1",
    "swapped_motors",
    "reversed_encoder_0",
    "reversed_encoder_1",
    "swapped_encoders",
    "frozen_encoder_0",
    "frozen_encoder_1",
    "frozen_encoders",
    "encoder_jump",
]
Place = Annotated[float, Meta(ge=-1, le=1)]
Seconds = Annotated[float, Meta(ge=0, le=1e6)]
Seed = Annotated[int, Meta(ge=0)]
LinkDelay = Annotated[float, Meta(ge=0, le=0.05)]
LONGEST_REPLAY = 3600.0


class Plant(SettingsTable, frozen=True, kw_only=True):
    """The robot as it truly is. Every default is a placeholder: no H-Man's figures are published.

    Mechanics that are left out equal the profile's `dynamics`, which the controller believes.
    """

    mass_kg: tuple[Mass, Mass] | None = None
    viscous_n_s_per_m: tuple[Viscosity, Viscosity] | None = None
    coulomb_n: tuple[Friction, Friction] | None = None
    motor_lag_s: MotorLag | None = None
    start_m: tuple[Place, Place] = (0.0, 0.0)
    metres_per_count: MetresPerCount = 1e-5
    """The encoders' step, as cable travel."""
    newtons_at_full_drive: NewtonsAtFullDrive = 20.0
    """The most that one motor pulls its cable with."""
    faults: tuple[WiringFault, ...] = ()

    def mechanics(self, believed: Dynamics) -> Dynamics:
        """Return the true mechanics, given those that the controller believes."""
        given = {key: getattr(self, key) for key in believed.__struct_fields__}
        return msgspec.structs.replace(
            believed, **{key: value for key, value in given.items() if value is not None}
        )


class PersonSettings(SettingsTable, frozen=True, kw_only=True):
    """The `[person]` table: the behaviour, style and arm of whoever holds the handle."""

    behaviour: Behaviour = "auto"
    """With "auto", the person traces while the motors are off and is absent while they are on."""
    let_go_at_s: Seconds | None = None
    """When the hand opens, counted from the start of the trial."""
    v_c: Annotated[float, Meta(ge=0.01, le=1.5)] = 0.22
    """The speed on gentle bends, in m/s."""
    kappa_c: Annotated[float, Meta(ge=1, le=1000)] = 18.0
    """The curvature, in 1/m, above which speed falls as its cube root."""
    replay: tuple[tuple[Seconds, Place, Place], ...] = ()
    """Rows of t, x, y that the person means to repeat, in place of the power law."""
    stiffness_scale: Annotated[float, Meta(ge=0.1, le=10)] = 2.0
    """Co-contraction: the arm's stiffness while tracing, as a multiple of a relaxed arm's."""
    reaction_s: Annotated[float, Meta(ge=0, le=1)] = 0.15
    noise_n: Annotated[float, Meta(ge=0, le=5)] = 0.3
    """The standard deviation of the slowly wandering force that the person does not intend."""
    tempo_noise: Annotated[float, Meta(ge=0, le=0.3)] = 0.03
    """The same for their pace, as a fraction of it."""
    resynchronise: bool = True
    """Whether the intent waits for a handle that lags and catches up with one that leads."""

    def __post_init__(self) -> None:
        times = [row[0] for row in self.replay]
        if times and (len(times) < 2 or times != sorted(set(times))):
            raise InputError("a replay needs at least two rows, with times that increase")
        if times and times[-1] - times[0] > LONGEST_REPLAY:
            raise InputError(f"a replay may last at most {LONGEST_REPLAY:g} s")

    def replaying(self, t: ArrayLike, xy: ArrayLike) -> Self:
        """Return these settings for a person who traces with this recording as their intent."""
        try:
            rows = np.column_stack([np.subtract(t, np.min(t)), xy]).tolist()
            keys = msgspec.structs.asdict(self) | {"behaviour": "tracing", "replay": rows}
            return msgspec.convert(keys, type(self))
        except ValueError as error:
            raise InputError(f"cannot replay this trace: {error}") from None
