import pytest
from hypothesis import given
from hypothesis import strategies as st

from hman_control import InputError
from hman_control.commissioning.dialogue import FORCES, LENGTHS, WEIGHTS, Dialogue, parse_quantity


def typing(*lines):
    lines, told = iter(lines), []
    return Dialogue(lambda _: next(lines, None), told.append), told


@pytest.mark.parametrize(
    "typed", ["254", " 254,0 MM\r\n", "25,4cm", "0.254 m", "10 inches", '10"', "25.4 centimetres"]
)
def test_a_length_as_people_type_it(typed):
    assert typing(typed)[0].length("right", "", 0.1, 0.5) == pytest.approx(0.254)


@pytest.mark.parametrize("typed", ["500 g", "0,5kg", "4.905 N", "500 grams", "4,905 Newton"])
def test_a_load_as_people_type_it(typed):
    assert parse_quantity(typed, FORCES | WEIGHTS)[0] == pytest.approx(4.905)


def test_a_load_needs_its_unit():
    with pytest.raises(InputError, match="unit"):
        parse_quantity("5", FORCES | WEIGHTS)


@pytest.mark.parametrize(
    "bad", ["", "y", "25.4", "-254", "nan", "1e999", "2 5 4", "254 kg", "1.2.3"]
)
def test_an_implausible_answer_is_asked_again(bad):
    dialogue, told = typing(bad, "254")
    assert dialogue.length("right", "", 0.1, 0.5) == pytest.approx(0.254)
    assert len(told) == 1


def test_endless_yeses_and_the_end_of_input_both_end_it():
    with pytest.raises(InputError, match="no usable answer"):
        typing(*["y"] * 100)[0].length("right", "", 0.1, 0.5)
    with pytest.raises(InputError, match="input ended"):
        typing()[0].wait("left", "")


@given(st.text() | st.text("0123456789.,+- cmin"))
def test_any_text_is_a_length_or_refused(typed):
    try:
        length, _ = parse_quantity(typed, LENGTHS, "mm")
    except InputError:
        return
    assert 0 <= length < 1e21
