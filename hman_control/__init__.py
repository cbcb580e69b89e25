"""Record how a person traces a curve, learn their style, and trace with them on the H-Man.

The API's names are listed in `__init__.pyi`. Each is imported when it is first used, so that the
servo and `hman --help` stay light.
"""

import lazy_loader

from hman_drivers.errors import HmanError, InputError, RobotError

__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ += ["HmanError", "InputError", "RobotError"]


def __dir__() -> list[str]:
    return __all__
