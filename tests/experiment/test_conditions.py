from collections import Counter
from itertools import pairwise

import pytest

from hman_control.experiment.conditions import latin_row, shuffled
from tests.experiment.protocols import rehearsal

FOUR = """
seed = {seed}
conditions = {{ a = {{}}, b = {{}}, c = {{}}, d = {{}} }}

[[block]]
do = "record"
curve = "circle"
laps = 1
conditions = ["a", "b", "c", "d"]
{keys}
"""


def order(folder, keys, seed=0, **participant):
    plan = rehearsal(folder, FOUR.format(seed=seed, keys=keys), **participant)
    return "".join(step.condition.name for step in plan.trials)


@pytest.mark.parametrize("count", range(1, 9))
def test_the_latin_square_balances_places_and_neighbours(count):
    people = count * (1 + count % 2)
    rows = [latin_row(count, number) for number in range(1, people + 1)]
    assert all(sorted(row) == list(range(count)) for row in rows)
    places = Counter(pair for row in rows for pair in enumerate(row))
    assert list(places.values()) == [people // count] * count**2
    neighbours = Counter(pair for row in rows for pair in pairwise(row))
    assert list(neighbours.values()) == [people // count] * (count * (count - 1))
    assert latin_row(count, people + 1) == rows[0]


def test_a_random_order_is_even():
    counts = Counter(tuple(shuffled("abc", str(seed))) for seed in range(1200))
    assert len(counts) == 6
    assert all(150 < count < 250 for count in counts.values())


def test_orders_follow_the_participant_and_the_seed(tmp_path):
    assert order(tmp_path, "repeats = 2\nin_a_row = 2") == "aabbccdd" * 2
    balanced = 'order = "counterbalanced"'
    assert order(tmp_path, balanced, code="P01") == "abdc"
    assert order(tmp_path, balanced, code="P02") == order(tmp_path, balanced, code="x", number=2)
    assert order(tmp_path, balanced, code="P02") == "bcad"
    random = 'order = "random"\nrepeats = 3'
    first = order(tmp_path, random, code="P01")
    assert first == "dcbadcabcdab"  # Stored visits resume only while this stays as it is.
    assert first != order(tmp_path, random, code="P02")
    assert first != order(tmp_path, random, seed=1, code="P01")
