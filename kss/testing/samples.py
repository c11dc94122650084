"""A small, varied cluster and workload to try a plugin on."""

from random import Random

from kss.objects.keys import DURATION, HOURLY_COST, ZONE
from kss.objects.node import Node
from kss.objects.pod import Pod
from kss.testing.builders import make_node, make_pod

_MACHINES = ((32, 0, None), (16, 2, "T4"), (64, 2, "T4"), (32, 4, "V100"), (96, 8, "A100"))
_PODS = 70


def sample_nodes() -> list[Node]:
    return [
        make_node(
            f"{zone}-{index}",
            cpu=cpu,
            memory=f"{cpu * 4}Gi",
            gpus=gpus,
            gpu_model=model,
            labels={ZONE: zone},
            annotations={HOURLY_COST: str(1 + gpus)},
        )
        for zone in ("east", "west")
        for index, (cpu, gpus, model) in enumerate(_MACHINES)
    ]


def sample_pods(seed: int) -> list[Pod]:
    """Each field takes few values, so many pods differ in only the one that a signature may have left out."""
    choose = Random(seed).choice
    return [
        make_pod(
            f"pod-{index}",
            cpu=choose([1, 4, 12]),
            memory=choose(["2Gi", "24Gi"]),
            gpus=choose([0, 0.25, 0.5, 0.7, 1, 1, 2, 4]),
            gpu_models=choose(["", "", "", "T4", "V100|A100"]),
            namespace=choose(["default", "research"]),
            labels={"app": choose(["train", "serve"])},
            annotations={DURATION: choose(["1m", "2h"])},
            priority=choose([0, 0, 0, 10]),
        )
        for index in range(_PODS)
    ]
