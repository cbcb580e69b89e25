import numpy as np
import pytest

from hman_control.files.curves import load_curve
from hman_drivers.errors import InputError

MILLIMETRES = 'width="300mm" height="300mm" viewBox="0 0 300 300"'


@pytest.fixture
def drawn(tmp_path):
    def load(body, page=MILLIMETRES, choice="", prolog="", **options):
        path = tmp_path / "drawing.SVG"
        path.write_text(f'{prolog}<svg xmlns="http://www.w3.org/2000/svg" {page}>{body}</svg>')
        return load_curve(f"{path}{choice}", **options)

    return load


def size_mm(curve):
    return 1000 * np.ptp(curve.points, axis=0)


@pytest.mark.parametrize(
    ("body", "size", "closed"),
    [
        ('<circle cx="70" cy="90" r="50"/>', (100, 100), True),
        ('<ellipse rx="60" ry="30" transform="rotate(90)"/>', (60, 120), True),
        ('<rect x="5" y="5" width="100" height="60" rx="10"/>', (100, 60), True),
        ('<polygon points="0,0 100,0 100,80 0,80"/>', (100, 80), True),
        ('<polyline points="0,0 100,0 100,80 0,80"/>', (100, 80), False),
        ('<line x1="0" y1="0" x2="30" y2="40"/>', (30, 40), False),
        ('<path d="M0 0 a50 50 0 0 1 100 0"/>', (100, 50), False),
        ('<path d="M0 0 Q50 100 100 0"/>', (100, 50), False),
        ('<g transform="scale(2 1)"><circle r="40" transform="rotate(30)"/></g>', (160, 80), True),
        ('<circle r="50" transform="skewX(45)"/>', (141.4, 100), True),
        ('<circle r="50" transform="scale(-1 1)"/>', (100, 100), True),
        ('<symbol id="a"><circle r="20"/></symbol><use href="#a" x="9"/>', (40, 40), True),
        ('<circle r="20"/><circle r="90" display="none"/><text>A</text>', (40, 40), True),
        ('<marker><path d="M0 0L1 1"/></marker><circle r="20"/>', (40, 40), True),
        ('<rect width="100%" height="100%"/><circle r="20"/>', (40, 40), True),
        ('<path d="M0 0H100 M0 80H100 M0 0V80"/><path d="M100 0V80"/>', (100, 80), True),
    ],
)
def test_shapes_keep_their_real_size_and_are_centred(drawn, body, size, closed):
    curve = drawn(body)
    assert curve.closed == closed
    assert size_mm(curve) == pytest.approx(size, abs=0.7)
    assert curve.points.min(axis=0) == pytest.approx(-curve.points.max(axis=0), abs=5e-4)


def test_a_circle_has_its_exact_curvature(drawn):
    assert np.abs(drawn('<circle r="50"/>').curvature) == pytest.approx(20, rel=1e-3)


def test_the_top_of_the_page_is_away_from_the_person(drawn):
    curve = drawn('<path d="M10 10 L110 60"/>')
    assert curve.points[0] == pytest.approx((-0.05, 0.025), abs=1e-6)


@pytest.mark.parametrize("page", ["", 'viewBox="0 0 24 24"', 'width="900px" height="900px"'])
def test_a_drawing_in_pixels_is_fitted_then_scaled(drawn, page):
    assert size_mm(drawn('<ellipse rx="8" ry="4"/>', page)) == pytest.approx((200, 100), abs=0.1)
    half = drawn('<ellipse rx="8" ry="4"/>', page, scale=0.5)
    assert size_mm(half) == pytest.approx((100, 50), abs=0.1)


def test_one_of_several_lines_must_be_chosen(drawn):
    body = '<circle r="20"/><g transform="scale(2)"><circle id="big" r="30"/></g>'
    for choice in ("", "#3"):
        with pytest.raises(InputError, match=r"2 separate line.*#1 to #2"):
            drawn(body, choice=choice)
    assert size_mm(drawn(body, choice="#1")) == pytest.approx(40, abs=0.1)
    assert size_mm(drawn(body, choice="#big")) == pytest.approx(120, abs=0.1)
    with pytest.raises(InputError, match="named 'small'"):
        drawn(body, choice="#small")


def test_plain_entities_are_read_and_nested_or_external_ones_are_not(drawn):
    def with_entities(declarations):
        return drawn('<circle r="&b;"/>', prolog=f"<!DOCTYPE svg [{declarations}]>")

    assert size_mm(with_entities('<!ENTITY b "20">')) == pytest.approx(40, abs=0.1)
    for declarations in ('<!ENTITY a "2"><!ENTITY b "&a;&a;">', '<!ENTITY b SYSTEM "radius.txt">'):
        with pytest.raises(InputError, match="entity"):
            with_entities(declarations)


DOUBLING = "".join(f'<g id="g{n + 1}">' + f'<use href="#g{n}"/>' * 2 + "</g>" for n in range(30))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "no visible path"),
        ("<path", "not valid SVG"),
        ('<path d="M0 0 L10 10 C1"/>', "not valid SVG"),
        ('<path d="M0 0 L1e300 0"/>', "huge"),
        ('<circle r="1"/>', "only 2 mm"),
        ('<circle r="9000"/>', "beyond an arm"),
        ('<g id="a"><use href="#a"/></g>', "deeply nested"),
        ("<g>" * 5000 + "</g>" * 5000, "deeply nested"),
        (DOUBLING, "too large"),
    ],
    ids=range(9),
)
def test_unusable_drawings_are_refused(drawn, body, cause):
    with pytest.raises(InputError, match=cause):
        drawn(body)
