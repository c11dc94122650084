from tests.plugins.gang.worlds import gang, nodes, queue, replay


def test_shares_follow_demand_that_moves_between_leaves_of_a_deep_tree():
    tree = [queue("top"), queue("mid", parentQueue="top"), *(queue(name, parentQueue="mid") for name in "ab")]
    # As one job ends its twin arrives, so the demand of `mid` never changes.
    jobs = gang("first", queue="a", at=0, runs=100), gang("second", queue="b", at=100, runs=100)
    shares = {row["name"]: row["fairShare"] for row in replay(nodes(1), tree, *jobs).reports["queues"]}
    assert (shares["a"], shares["b"]) == (2, 2)  # Four GPUs each, for half of the run.
