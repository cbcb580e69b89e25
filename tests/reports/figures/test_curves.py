import pytest
from matplotlib.figure import Figure

from hman_control.reports.figures.curves import draw_workspace
from hman_drivers.profile import Limits
from hman_sim.profile import SimProfile


def test_the_walls_are_drawn_where_a_reach_puts_them():
    axes = Figure().subplots()
    draw_workspace(axes, SimProfile(limits=Limits(reach_m=(0.2, 0.5))))
    workspace, walls = (patch.get_bbox().bounds for patch in axes.patches)
    assert workspace == pytest.approx((-0.17, -0.165, 0.34, 0.33))
    assert walls == pytest.approx((-0.1, -0.15, 0.2, 0.3))
