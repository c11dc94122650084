from math import inf

import pytest

from kss_plugins.gang.kai.fair_share import Claim, divide


def claim(quota=0, weight=1, priority=100, demand=100):
    return Claim(quota, weight, priority, demand)


@pytest.mark.parametrize(
    ("total", "claims", "shares"),
    [
        pytest.param(16, [claim(2, 1), claim(2, 3)], [5, 11], id="quota first, then by weight"),
        pytest.param(8, [claim(6), claim(6)], [6, 6], id="oversubscribed quotas are not scaled down"),
        pytest.param(8, [claim(6, demand=1), claim(2)], [1, 7], id="unused quota is lent"),
        pytest.param(12, [claim(demand=2), claim(), claim()], [2, 5, 5], id="an unused slice is divided again"),
        pytest.param(8, [claim(1), claim(1, priority=200, demand=6)], [2, 6], id="priority is served first"),
        pytest.param(8, [claim(1, weight=0), claim(demand=3)], [1, 3], id="weight 0 gets only its quota"),
        pytest.param(10, [claim(weight=1), claim(weight=2)], [3, 7], id="the largest remainder takes the odd unit"),
        pytest.param(4, [claim(), claim(), claim()], [2, 1, 1], id="equal remainders go to the oldest"),
        pytest.param(2.5, [claim(), claim()], [1.5, 1], id="a fraction is handed out too"),
        pytest.param(8, [claim(inf), claim(2)], [8, 2], id="unlimited quota is the whole"),
    ],
)
def test_divide(total, claims, shares):
    assert divide(total, claims) == shares
