"""The order of a block's conditions. It depends on no library's random numbers."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Literal

Order = Literal["fixed", "random", "counterbalanced"]


def shuffled(names: Sequence[str], seed: str) -> list[int]:
    """Return the places of `names` in an order that only the seed and the names decide."""
    return sorted(range(len(names)), key=lambda i: sha256(f"{seed}/{names[i]}".encode()).digest())


def latin_row(count: int, participant: int) -> list[int]:
    """Return a participant's row of Williams' balanced Latin square. The first participant is 1.

    Over `count` participants, or twice as many if it is odd, every condition stands in every
    place equally often, and directly after every other equally often.
    """
    mirrored, shift = divmod((participant - 1) % (count * (1 + count % 2)), count)
    zigzag = [(place + 1) // 2 if place % 2 else -(place // 2) for place in range(count)]
    row = [(condition + shift) % count for condition in zigzag]
    return row[::-1] if mirrored else row
