"""`hman check`"""

from hman_control.cli import options, robot_options
from hman_drivers.errors import RobotError


def check(
    robot: robot_options.Robot,
    rate: options.Rate = 100,
    simulated_time: robot_options.SimulatedTime = False,
    centred: robot_options.Centred = False,
    yes: robot_options.Yes = False,
) -> None:
    """Test a robot's link, encoders and motors by guided steps. Bring a ruler."""
    from hman_control.cli.guiding import answer, tell
    from hman_control.commissioning import checking

    report = checking.check(
        robot,
        answer=answer,
        tell=tell,
        rate=rate,
        confirmed=yes,
        centred=centred,
        simulated_time=simulated_time,
    )
    tell("")
    print(report)
    if report.failures:
        raise RobotError(f"the check failed: {', '.join(each.item for each in report.failures)}")
