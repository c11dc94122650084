"""A SchedulingShard's settings mark the result, unless they are KAI's defaults or the run has them too."""

import json

import pytest

import kss
from tests.plugins.gang.worlds import gang, nodes, queue, scenario, workload

SPREAD = {"placementStrategy": {"gpu": "spread", "cpu": "spread"}}


@pytest.mark.parametrize(
    ("spec", "policy", "named"),
    [
        ({"placementStrategy": {"gpu": "binpack"}, "args": {"v": "3"}, "goMemLimitRatio": 0.9}, "kai", ""),
        ({"plugins": {"topology": {"enabled": True}}, "minRuntime": {"preemptMinRuntime": "0m"}}, "kai", ""),
        (SPREAD, "kai-spread", ""),
        (SPREAD, "kai", "placementStrategy.gpu, placementStrategy.cpu"),
        ({"minRuntime": {"reclaimMinRuntime": "10m"}}, "kai", "minRuntime.reclaimMinRuntime"),
        ({"args": {"max-consolidation-preemptees": "0"}}, "kai-spread", ""),
        ({"args": {"max-consolidation-preemptees": "few"}}, "kai", "args.max-consolidation-preemptees"),
        ({"args": {"full-hierarchy-fairness": "false"}}, "kai", "args.full-hierarchy-fairness"),
        ({"actions": {"reclaim": {"enabled": False}}}, "kai", "actions.reclaim"),
        ({"plugins": {"proportion": {"arguments": {"kValue": "2"}}}}, "kai", "plugins.proportion"),
        ({"queueDepthPerAction": {"reclaim": 10}}, "kai", "queueDepthPerAction"),
        ({"usageDBConfig": {"clientType": "prometheus", "connectionString": "secret"}}, "kai", "usageDBConfig"),
    ],
)
def test_a_shards_settings_also_after_a_snapshot(tmp_path, spec, policy, named):
    settings, shard = kss.Settings(policy=policy), workload("kai.scheduler/v1", "SchedulingShard", "default", spec)
    first = kss.apply(scenario(nodes(1), queue("q"), gang("g"), shard), settings, out=tmp_path)
    for result in (first, kss.apply(tmp_path / "snapshot.yaml", settings)):
        assert result.unemulated == ["SchedulingShard"] * bool(named)
        assert any(f"sets {named}, and" in note.message for note in result.notes) == bool(named)
    assert "secret" not in (tmp_path / "snapshot.yaml").read_text()


PARAMS = {
    "maxNumberConsolidationPreemptees": 16,
    "useSchedulingSignatures": True,
    "fullHierarchyFairness": True,
    "allowConsolidatingReclaim": True,
    "globalDefaultStalenessGracePeriod": 60 * 10**9,
}
ACTIONS = "allocate, consolidation, reclaim, preempt, stalegangeviction"


def tiers(**plugins):
    return [{"plugins": [{"name": name, "arguments": arguments} for name, arguments in plugins.items()]}]


@pytest.mark.parametrize(
    ("config", "params", "named"),
    [
        ({"tiers": tiers(proportion=None, snapshot={}, nodeplacement={"gpu": "binpack"})}, {}, ""),
        ({"tiers": tiers(nodeplacement={"gpu": "spread"}, gpuspread={})}, {}, "placementStrategy.gpu"),
        ({"tiers": tiers(minruntime={"defaultPreemptMinRuntime": "5m"})}, {}, "minRuntime.preemptMinRuntime"),
        ({"actions": "allocate, consolidation, preempt, stalegangeviction"}, {}, "actions.reclaim"),
        ({"usageDBConfig": {"clientType": "prometheus"}}, {}, "usageDBConfig"),
        ({}, {"restrictSchedulingNodes": True}, "args.restrict-node-scheduling"),
    ],
)
def test_the_settings_in_kais_own_snapshot(tmp_path, config, params, named):
    group, pod = gang("g")
    objects = {"nodes": nodes(1), "queues": [queue("q")], "podGroups": [group], "pods": [pod]}
    snapshot = {"config": {"actions": ACTIONS} | config, "schedulerParams": PARAMS | params, "rawObjects": objects}
    (path := tmp_path / "kai.json").write_text(json.dumps(snapshot))
    result = kss.apply(path, kss.Settings(policy="kai"))
    assert result.unemulated == ["SchedulingShard"] * bool(named)
    assert any(f"sets {named}, and" in note.message for note in result.notes) == bool(named)
