"""What counts as a circle. Names stand in for workloads."""

from types import SimpleNamespace

import pytest

from kss.controllers.kueue.circles import Circles


@pytest.mark.parametrize(
    ("admitted", "allowed"),
    [
        pytest.param(lambda turn: ["victim"], 10, id="nothing changes"),
        pytest.param(lambda turn: ["victim", turn % 2], 19, id="two others take turns"),
        pytest.param(lambda turn: ["victim", *range(turn)], 50, id="another job gets in each time"),
    ],
)
def test_a_victim_may_be_taken_again_while_others_get_in(admitted, allowed):
    circles = Circles()
    verdicts = [circles.allows("big", ["victim"], [SimpleNamespace(admitted=admitted(turn))]) for turn in range(50)]
    assert verdicts == [True] * allowed + [False] * (50 - allowed)
    assert list(circles.stopped) == ["big"] * (allowed < 50)
