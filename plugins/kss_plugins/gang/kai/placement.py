"""KAI's choice of node and of shared device."""

from collections.abc import Hashable, Sequence
from typing import Literal

import numpy as np

from kss.framework import (
    WHOLE_GPU,
    CycleState,
    DeviceSelector,
    Ints,
    NodeBatch,
    NodeInfo,
    PluginArgs,
    Pod,
    ScorePlugin,
    scale_to_range,
)
from kss.framework.internal import fitting_devices
from kss.objects.quantity import CPU
from kss_plugins.gang.kai.books import OpenTrial
from kss_plugins.gang.kai.mig_nodes import is_mig_node, need_of
from kss_plugins.gang.kai.shared_gpus import shared_gpus_with_room

Strategy = Literal["binpack", "spread"]

# KAI adds up points of very different sizes, so a bonus outweighs any difference in free room.
_BONUS = 2**40
_SPREAD_STEPS = 10**6


class KaiPlacement(ScorePlugin, DeviceSelector):
    """Bin-pack or spread by free GPUs, or by free CPU for pods with none, as KAI Scheduler does."""

    class Args(PluginArgs):
        gpu: Strategy = "binpack"
        cpu: Strategy = "binpack"

    args: Args
    tie_break = "name"
    _most_singly = 8

    def setup(self) -> None:
        self.handle.shared(OpenTrial).gpu_strategy = self.args.gpu

    def _packs(self, pod: Pod) -> bool:
        """Whether the best node stays the best until it is full, so that a gang's pods can be placed in bulk."""
        return (self.args.cpu if need_of(pod) == "cpu" else self.args.gpu) == "binpack" and not pod.gpu.is_share

    def pre_signature(self, pod: Pod) -> Hashable:
        return ()

    def score_signature(self, pod: Pod) -> Hashable:
        return pod.gpu if need_of(pod) == "share" else need_of(pod) == "cpu"

    def score(self, state: CycleState, pod: Pod, node: NodeInfo) -> int:
        if pod.gpu.devices:
            strategy, (free, size) = self.args.gpu, _whole_gpus(node)
            joins = strategy == "binpack" and need_of(pod) == "share" and shared_gpus_with_room(pod, node) > 0
            favour = 1 if joins else 0 if size else -1
        else:
            strategy, free, size = self.args.cpu, node.free_cpu, node.node.allocatable.get(CPU, 0)
            favour = not (node.gpu.devices or is_mig_node(node))
        return favour * _BONUS + (-free if strategy == "binpack" else free * _SPREAD_STEPS // max(size, 1))

    def score_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Ints:
        if need_of(pod) == "whole" and self.args.gpu == "binpack" and not self.handle.cluster.has_cards:
            return -nodes.idle_gpus
        return np.array([self.score(state, pod, node) for node in nodes])

    def normalize_scores(self, state: CycleState, pod: Pod, nodes: NodeBatch, scores: Ints) -> Ints:
        return scale_to_range(scores)

    def select_devices(self, pod: Pod, node: NodeInfo) -> Sequence[int] | None:
        """The most or the least used. KAI counts the pods that are leaving a shared GPU as still using it.

        It breaks ties by Go's map order, which most often gives the GPU that was shared first.
        """
        books = self.handle.shared(OpenTrial).books if pod.gpu.is_share else None
        if pod.gpu.resource or (self.args.gpu == "binpack" and not pod.gpu.is_share):
            return None
        fitting, in_use = fitting_devices(pod, node), (index for placed in node.placements for index in placed.gpus)
        used = {index: WHOLE_GPU - node.gpu_free[index] for index in (*in_use, *fitting) if index in fitting}
        if books and books.is_counted(node.name) and len(counted := books.used_milli(node, used)) >= pod.gpu.devices:
            used = counted
        devices = sorted(used, key=used.__getitem__, reverse=self.args.gpu == "binpack")
        return sorted(devices[: pod.gpu.devices])


def _whole_gpus(node: NodeInfo) -> tuple[int, int]:
    """How many are idle, and how many there are. A card that is cut into MIG slices is not one."""
    if not node.gpu.cards:
        return node.idle_gpus, node.gpu.devices
    whole = [free for card, free in zip(node.gpu.cards, node.gpu_free, strict=True) if not card.slices]
    return whole.count(WHOLE_GPU), len(whole)
