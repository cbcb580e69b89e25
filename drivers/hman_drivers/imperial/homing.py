"""Homing, which zeroes the encoders just inside the (-x, -y) corner."""

from hman_drivers.errors import LinkError, RobotError
from hman_drivers.imperial import protocol
from hman_drivers.imperial.connection import Connection

LONGEST_HOMING = 120.0
_SLACK = 0.02
"""Metres by which the workspace and the offset of its centre may be off."""


def home(connection: Connection) -> None:
    """Run the firmware's homing, which nothing but cutting the power can abort."""
    # It uses whatever gains the last program left, and with zero gains it never ends.
    sent = connection.send(protocol.RESTORE_GAINS, protocol.RESTORE_CUT_OUT, protocol.HOME)
    try:
        replies = connection.collect(sent, sent + LONGEST_HOMING)
    except LinkError as error:
        raise LinkError(f"{error}. Homing may still be under way: keep clear") from None
    if not replies:
        raise RobotError(
            f"the {connection.name} has not finished homing in {LONGEST_HOMING:g} s and may still "
            "be pushing: cut its power, then check the end switches"
        )
    if replies[0].values != (1,):
        connection.fail_as_garbage("a wrong answer to homing")


def require_homed(x: float, y: float, workspace: tuple[float, float]) -> None:
    """Refuse a position that a homed robot cannot have. The firmware does not say if it is."""
    if max(abs(x) - workspace[0] / 2, abs(y) - workspace[1] / 2) > _SLACK:
        raise RobotError(
            f"the handle reads ({x:.3f}, {y:.3f}) m, outside the workspace: "
            "run `hman home`, and check home_to_centre_m and metres_per_count"
        )
