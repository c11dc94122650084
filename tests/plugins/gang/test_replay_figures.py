import pytest

from tests.plugins.gang.worlds import gang, nodes, queue, replay


def test_a_gang_counts_as_one_job():
    first, second = gang("a", 2, at=0, runs=100), gang("b", 2, at=10, runs=50)
    summary = replay(nodes(2), queue("q"), first, second).summary
    assert (summary.jobs, summary.finished_jobs, summary.peak_queue_depth) == (2, 2, 1)
    assert (summary.mean_wait_seconds, summary.mean_latency_seconds) == ((0 + 90) / 2, (100 + 140) / 2)


def test_an_elastic_gang_has_started_once_its_minimum_runs():
    summary = replay(nodes(2), queue("q"), gang("a", 3, minimum=2, at=0, runs=100)).summary
    assert (summary.jobs, summary.mean_wait_seconds, summary.mean_latency_seconds) == (1, 0, 200)


@pytest.mark.parametrize(("policy", "warned"), [("default", True), ("kai", False)])
def test_a_gang_that_a_profile_runs_in_pieces_is_named(policy, warned):
    result = replay(nodes(2), queue("q"), gang("a", 3, minimum=2, at=0, runs=100), policy=policy)
    assert any("1 gang(s) ran in pieces" in note.message for note in result.notes) == warned
