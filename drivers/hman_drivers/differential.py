"""The H-shaped cable, which ties both motors to both axes.

Cable travel and cable force are positive toward increasing encoder counts.
"""


def handle_from_cables(q0: float, q1: float) -> tuple[float, float]:
    """Return the handle's position for two cable travels, in the same unit."""
    return -(q0 + q1) / 2, (q0 - q1) / 2


def cables_from_handle(x: float, y: float) -> tuple[float, float]:
    """Return the two cable travels for a position of the handle, in the same unit."""
    return y - x, -x - y


def handle_force(f0: float, f1: float) -> tuple[float, float]:
    """Return the force on the handle for two cable forces."""
    return -(f0 + f1), f0 - f1


def cable_forces(fx: float, fy: float, motor_limit: float) -> tuple[float, float]:
    """Return the cable forces for a force on the handle.

    Forces within |fx| + |fy| <= 2 * motor_limit are reachable. Beyond that diamond both motors
    are scaled together, which keeps the force's direction.
    """
    f0, f1 = (fy - fx) / 2, -(fx + fy) / 2
    largest = max(abs(f0), abs(f1))
    if largest > motor_limit:
        return f0 * motor_limit / largest, f1 * motor_limit / largest
    return f0, f1
