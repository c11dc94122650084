import json
from collections import Counter

import kss


def test_every_gang_case_holds(shared):
    cases = sorted((shared / "cases" / "gangs").glob("*/expected.json"))
    assert cases
    for case in cases:
        expected, scenario = json.loads(case.read_text()), kss.load([case.with_name("cluster.yaml")])
        labels = {node.name: node.labels for node in scenario.nodes}
        pods = kss.apply(scenario, kss.Settings(policy=expected["policy"])).pods
        for group in expected["groups"]:
            hosts = [labels[pod.node] for pod in pods if pod.node and pod.name.startswith(group["prefix"])]
            assert len(hosts) == group["placed"], (case, group)
            if label := group.get("sameLabel"):
                (value,) = Counter(host[label] for host in hosts)
                assert value == group.get("labelValue", value), (case, group)
            if distinct := group.get("distinctValues"):
                assert len({host[distinct["label"]] for host in hosts}) == distinct["count"], (case, group)
