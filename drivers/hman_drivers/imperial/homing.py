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


def require_homed(
    connection: Connection, position: tuple[float, float], workspace: tuple[float, float]
) -> None:
    """Refuse a position that a homed robot cannot have. The firmware does not say if it is."""
    pins = protocol.X_SWITCH_PIN, protocol.Y_SWITCH_PIN
    switches = connection.ask(*map(protocol.digital_read, pins))
    for place, size, switch in zip(position, workspace, switches, strict=True):
        pressed = switch.values == (0,)
        if abs(place) > size / 2 + _SLACK or (pressed and place > -size / 2 + _SLACK):
            raise RobotError(
                f"the handle cannot be at ({position[0]:.3f}, {position[1]:.3f}) m, as the encoders "
                "say: run `hman home`, and check home_to_centre_m and metres_per_count"
            )
