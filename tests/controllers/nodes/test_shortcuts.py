"""A scan rules out most nodes without planning for them. That must never change what it decides."""

from collections import Counter
from random import Random

import pytest

import kss
from kss.controllers.nodes.karpenter import disruption
from kss.controllers.nodes.karpenter.rehearsal import Rehearsal
from kss.controllers.nodes.karpenter.slack import Slack
from kss.testing import make_pod
from tests.controllers.nodes.cloud import TYPES, pool
from tests.serving.builders import documents


def replayed(monkeypatch, seed, **spec):
    """The result, and how many plans failed."""
    random, outcomes, plan = Random(seed), Counter(), disruption.consolidate
    jobs = [
        make_pod(
            f"j{index}",
            cpu=random.choice([0.5, 1]),
            gpus=random.choice([1, 1, 2, 4, 8]),
            annotations={"kss.io/submit-time": str(6 * index), "kss.io/duration": str(random.randint(30, 900))},
        )
        for index in range(40)
    ]

    def counted(state, machines):
        outcomes[bool(command := plan(state, machines))] += 1
        return command

    with monkeypatch.context() as patch:
        patch.setattr(disruption, "consolidate", counted)
        return kss.replay([*documents(TYPES, pool(**spec)), *jobs]), outcomes[False]


@pytest.mark.parametrize(
    ("seed", "spec"),
    [(1, {}), (2, {"limits": {"nvidia.com/gpu": 130}}), (3, {"disruption": {"consolidateAfter": "30s"}})],
)
def test_the_result_is_that_of_planning_for_every_node(monkeypatch, seed, spec):
    quick, failed = replayed(monkeypatch, seed, **spec)
    monkeypatch.setattr(Rehearsal, "might_work", lambda *_: True)
    _, failed_unrehearsed = replayed(monkeypatch, seed, **spec)
    monkeypatch.setattr(Slack, "might_absorb", lambda *_: True)
    assert replayed(monkeypatch, seed, **spec)[0].model_dump() == quick.model_dump()
    assert quick.summary.evictions > 0
    assert failed < failed_unrehearsed
