"""How often the loop can tick."""

from hman_drivers.errors import require_range

LOWEST_RATE, HIGHEST_RATE = 100, 2000
"""In Hz."""


def require_rate(rate: float) -> None:
    """Refuse a rate that the loop cannot run at."""
    require_range("the rate", rate, LOWEST_RATE, HIGHEST_RATE, "Hz")
