"""The short cut for the default spread score, against the general way, which is held to recorded cases."""

import random

import pytest

from kss.framework import CycleState
from kss.objects.keys import ZONE
from kss.testing import make_node, make_pod

SERVICE = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"selector": {"app": "web"}}}


@pytest.mark.parametrize("seed", range(12))
def test_the_short_cut_gives_the_same_scores(seed, settled):
    dice = random.Random(seed)
    zones = [None, *"abcde"][dice.randint(0, 1) : dice.randint(2, 6)]
    labels = [{"pool": dice.choice("xxy")} | ({ZONE: it} if (it := dice.choice(zones)) else {}) for _ in range(20)]
    nodes = [make_node(f"n{index}", labels=each) for index, each in enumerate(labels)]
    scheduler = settled(nodes, [], [SERVICE])
    cluster, plugin, placed = scheduler.cluster, scheduler.default_profile.plugins["PodTopologySpread"], []
    pod = make_pod("next", labels={"app": "web"}, node_selector={"pool": "x"} if seed % 2 else {})
    for step in range(50):
        if placed and dice.random() < 0.3:
            cluster.remove(placed.pop(dice.randrange(len(placed))))
        else:
            placed.append(make_pod(f"p{step}", labels={"app": "web"}))
            cluster.place(placed[-1], dice.choice(nodes).name)
        rows = cluster.batch().rows
        batch = cluster.batch(rows[dice.sample(range(len(rows)), dice.randint(2, len(rows)))])
        raw = plugin.score_nodes(CycleState(), pod, batch)
        want = 2 * plugin.normalize_scores(CycleState(), pod, batch, raw)
        assert plugin._weighted_scores(pod, batch, 2).tolist() == want.tolist()
