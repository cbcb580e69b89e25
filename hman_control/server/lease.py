"""Which client has control."""

import secrets
from dataclasses import dataclass
from time import perf_counter

from hman_control.server.requests import RefusedError


@dataclass
class Lease:
    """Control that lapses unless it is renewed.

    Its token is made here and is never revived, so a request that was held up, or was meant for
    an earlier server, is refused.
    """

    holder: str
    seconds: float

    def __post_init__(self) -> None:
        self.token = secrets.token_hex(16)
        self._until = perf_counter() + self.seconds

    @property
    def alive(self) -> bool:
        """Whether it still gives control."""
        return perf_counter() < self._until

    def renew(self, token: str | None) -> bool:
        """Keep it alive if `token` is its own, and tell whether that was so."""
        if held := token == self.token and self.alive:
            self._until = perf_counter() + self.seconds
        return held

    def end(self) -> None:
        """Make it lapse now."""
        self._until = 0.0


def not_in_control(lease: Lease | None) -> RefusedError:
    """Return the error for a client that does not hold the present lease."""
    if lease is None:
        return RefusedError("control", "this needs a lease that is alive: send take_control")
    return RefusedError("control", f"{lease.holder} has control")
