"""The pods of a timed run's input, each created at its submit time."""

from collections.abc import Sequence
from dataclasses import replace

from kss.controllers.api import ARRIVAL_ORDER
from kss.framework.reasons import Category
from kss.objects.pod import Pod
from kss.sim.pace import submit_time
from kss.sim.world import World


class Submissions:
    """`pods` are in the order of their submit times."""

    def __init__(self, world: World, pods: Sequence[Pod]) -> None:
        self._world = world
        self.pods = pods
        self.submitted = 0
        self._last_time: float | None = None
        world.clock.at(world.clock.now, self._submit_due, ARRIVAL_ORDER)

    def _submit_due(self) -> None:
        # One timer at a time keeps the clock's heap small.
        world, pods = self._world, self.pods
        while self.submitted < len(pods):
            pod = pods[self.submitted]
            if pod.submit_time != self._last_time:
                self._last_time, due = pod.submit_time, world.to_virtual(submit_time(pod))
                if due > world.clock.now:
                    world.clock.at(due, self._submit_due, ARRIVAL_ORDER)
                    world.expect(due)
                    return
            self.submitted += 1
            world.create_pod(self._checked(pod) if pod.node_name else pod)

    def _checked(self, pod: Pod) -> Pod:
        """The input chose this pod's node, which may since have left or filled up."""
        world = self._world
        if pod.node_name not in world.cluster:
            world.notes.add("Some pods are bound to a node that is away, so they are scheduled anew.", pod)
            return replace(pod, node_name="")
        if world.clock.now > world.pace.start and self._lacks_room(pod):
            world.notes.add("Some pods are bound to a node that is full, and so over-commit it.", pod)
        return pod

    def _lacks_room(self, pod: Pod) -> bool:
        reason = self._world.dry_run(pod, on=pod.node_name).reason
        return reason is not None and reason.category is not Category.BLOCKED
