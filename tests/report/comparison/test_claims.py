from types import SimpleNamespace

import pytest

from kss.experiments.compare.run import compare
from kss.report.comparison.parts import Measure, comparison_table, headlines
from kss.report.comparison.replay import replay_page, replay_table
from kss.report.page import Headline
from kss.report.table import Column, number
from kss.sim.pace import Pace

WAIT = Measure(Column("Wait", number(1), "low"), lambda run: run.wait, "Shortest wait")


@pytest.mark.parametrize(
    ("waits", "want"),
    [
        ([2, 1, 3], [Headline("Shortest wait", "1.0", "b, against 2.0 for a")]),
        ([1.01, 1.02, 3], [Headline("Shortest wait", "1.0", "a, b, against 3.0 for c")]),
        ([1.01, 1.02, 1.03], [Headline("Wait", "1.0", "no difference")]),
        ([None, 2, None], [Headline("Wait", "2.0", "b")]),
        ([None, None, None], []),
    ],
)
def test_a_headline_claims_only_what_the_table_shows(waits, want):
    runs = [SimpleNamespace(policy=name, wait=wait) for name, wait in zip("abc", waits, strict=True)]
    assert headlines(runs, [WAIT]).items == want


def test_numbers_from_plugins_become_columns():
    reports = [{"bestConnectedPercent": 50.0, "queues": [{}]}, {"own": 3}]
    table = comparison_table(
        [SimpleNamespace(policy=name, reports=r) for name, r in zip("ab", reports, strict=True)], []
    )
    assert [column.title for column in table.columns] == ["Policy", "Best connected", "own"]
    assert table.rows == [("a", 50.0, None), ("b", None, 3)]


def test_a_policy_that_finishes_fewer_jobs_wins_no_latency_prize(tmp_path):
    (tmp_path / "nodes.csv").write_text("node,gpus,cpus,memory_gib\nn,1,1,1\n")
    (tmp_path / "jobs.csv").write_text("job,submit_time,duration,gpus,priority\na,0,10,1,0\nb,1,900,1,0\nc,2,50,1,9\n")
    comparison = compare(tmp_path, policies=["fifo", "priority"], pace=Pace(until=100))
    assert [run.summary.finished_jobs for run in comparison.runs] == [1, 2]
    table = replay_table(comparison)
    assert "not ranked" in table.caption
    assert {column.title: column.best for column in table.columns}["Mean latency"] is None
    assert not any("latency" in item.label for item in replay_page(comparison).sections[0].blocks[0].items)
