"""A World that follows a real cluster."""

import time
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace

from kss.cluster.pod_mix import PodMix
from kss.errors import InputError
from kss.framework.gangs import gang_directory
from kss.framework.reasons import Reason
from kss.inputs.lint import Linter
from kss.inputs.manifests import read_node
from kss.live.client.feed import Change
from kss.live.client.kinds import CLAIM, NODE, POD, Json
from kss.live.server.outbox import DECISIONS, Decisions, Eviction, Outbox
from kss.live.server.pods import (
    LivePods,
    annotation_of,
    creation_order,
    essentials,
    needs_room,
    node_of,
    scheduled_condition,
    uid_of,
)
from kss.live.snapshot import as_document
from kss.objects.documents import Objects
from kss.objects.gangs.gang import Gang
from kss.objects.gpu import ALIBABA_INDEX
from kss.objects.node import Node
from kss.objects.notes import Notes
from kss.objects.pod import Pod
from kss.objects.scenario import Scenario
from kss.objects.scheduler_config import DEFAULT_SCHEDULER
from kss.policy.resolution import load_policy
from kss.policy.settings import Settings
from kss.sim.world import World

_PODS_IN_MIX = 10_000
_UNBOUND_CLAIM = Reason("kss serve binds no volumes, and this pod has a claim that is not bound")
_DEVICE_CLAIM = Reason("kss serve allocates no ResourceClaims")


class Follower:
    """Holds every pod that is on a node, and the pending ones that name this scheduler.

    Whatever happens to a node withdraws the decisions for it that are still in the outbox, so none goes out stale.
    """

    def __init__(
        self, opening: Iterable[Change], settings: Settings, name: str, *, preempts: bool, warn: Callable[[str], None]
    ) -> None:
        self.name, self.outbox = name, Outbox()
        self.manifests: dict[str, Json] = {}
        self.pods: dict[str, Pod] = {}
        """Those in the World, by uid."""
        self.uids: dict[Pod, str] = {}
        self.sent: set[str] = set()
        """The pods that we have bound, until the watch says so too."""
        self.leaving: dict[str, str] = {}
        """The node of each victim that the World has let go, and the cluster has not."""
        self.undecided_since: dict[str, float] = {}
        """Other schedulers' pods that they have yet to try, and may be about to bind."""
        self._preempts, self._warn, self._reader = preempts, warn, LivePods()
        self._awaiting_claims: set[str] = set()
        # A policy with no profile of our name schedules by its default one.
        profiles = [each.name for each in load_policy(settings, Notes()).profiles]
        self._profile = next(each for each in (name, DEFAULT_SCHEDULER, profiles[0]) if each in profiles)

        latest = {uid_of(change.manifest): change for change in opening}
        present = [change.manifest for change in latest.values() if not change.deleted]
        nodes = [node for each in present if each["kind"] == NODE.name and (node := self._read_node(each))]
        pods = sorted((each for each in present if each["kind"] == POD.name), key=creation_order)
        objects = Objects(
            as_document(each, "the cluster") for each in present if each["kind"] not in (NODE.name, POD.name)
        )
        self._recent = deque(
            (self._read_pod(each)[0] for each in pods if self._counts(each)),
            maxlen=max(_PODS_IN_MIX, len(pods)),
        )
        self.world = World(Scenario(nodes, list(self._recent), objects), settings, controllers=[DECISIONS])
        decisions = self.world.controller(Decisions)
        assert decisions is not None
        self.decisions, self._began = decisions, time.monotonic()
        self._new_pods = 0
        # Pods that name their devices take them before any other bound pod is given some.
        for manifest in sorted(pods, key=_arrival_rank):
            self._pod_changed(manifest, deleted=False, is_news=False)

    def apply(self, changes: Iterable[Change]) -> None:
        for manifest, deleted, _ in changes:
            if manifest["kind"] == POD.name:
                self._pod_changed(manifest, deleted=deleted)
            elif manifest["kind"] == NODE.name:
                self._node_changed(manifest, deleted=deleted)
            else:
                self._object_changed(manifest, deleted=deleted)

    def decide(self) -> list[Eviction]:
        """Let the scheduler catch up with the wall clock. Bindings go in the outbox, and evictions are returned."""
        world, decisions = self.world, self.decisions
        if self._new_pods > len(self._recent) // 5:
            world.scheduler.set_pod_mix(PodMix(list(self._recent), [info.node for info in world.cluster]))
            self._new_pods = 0
        decisions.bound.clear()
        world.clock.run(time.monotonic() - self._began)
        bound, evictions = decisions.bound[:], decisions.evictions[:]
        decisions.evictions.clear()
        evicted = {each.placement.pod for each in evictions}
        for placement in bound:
            if placement.pod not in evicted:
                uid = self.uids[placement.pod]
                self.outbox.add(self.unit_key(uid), uid, placement)
        # To evict a pod that the cluster has not heard of is only to take a decision back.
        unsent = {uid for uid in map(self.uids.__getitem__, evicted) if not self._is_sent(uid)}
        real = [each for each in evictions if self.uids[each.placement.pod] not in unsent]
        for uid in sorted(unsent):
            self.withdraw(uid)
        for each in real:
            world.delete_pod(each.placement.pod)
            self.leaving[self.uids[each.placement.pod]] = each.placement.node
        return real

    @property
    def seconds_to_next_timer(self) -> float:
        return self.world.clock.next_time - (time.monotonic() - self._began)

    def gang_of(self, uid: str) -> Gang | None:
        """None for a pod that the policy schedules by itself."""
        scheduler = self.world.scheduler
        gang = gang_directory(scheduler.handle).member(self.pods[uid]).gang if scheduler.knows_gangs else None
        return gang if gang and gang.minimum > 1 else None

    def unit_key(self, uid: str) -> Hashable:
        gang = self.gang_of(uid)
        return (self.pods[uid].namespace, gang.name) if gang else uid

    def withdraw(self, uid: str, hold: Reason | None = None, seconds: float = 0) -> None:
        """Make a pod, and the rest of its unit, what the cluster last said of them. It may be held for a while."""
        members = [each for each in {**self.outbox.take(uid), uid: None} if each in self.manifests]
        for member in members:
            self._remove(member)
        for member in members:
            self._create(member)
        if hold and (pod := self.pods.get(uid)) in self.world.pending and pod and not self.world.is_held(pod):
            self.world.scheduler.update(pod, pod, hold=hold)
            self.world.clock.after(seconds, lambda: pod in self.world.pending and self.world.readmit(pod))

    def assume(self, uid: str, node: str) -> None:
        """Decide for a node without asking the policy."""
        pod = self.pods[uid]
        self._remove(uid)
        self._enter(uid, pod := replace(pod, node_name=node))
        placement = self.world.cluster.placement_of(pod)
        assert placement is not None
        self.outbox.add(self.unit_key(uid), uid, placement)

    def spare(self, uid: str) -> None:
        """Take back a victim that could not be deleted."""
        self._disturb(node := self.leaving.pop(uid))
        self._remove(uid)
        self._enter(uid, replace(self._read_pod(self.manifests[uid])[0], node_name=node))

    def _is_sent(self, uid: str) -> bool:
        return uid in self.sent or bool(node_of(self.manifests[uid]))

    def _node_of(self, uid: str) -> str:
        placement = self.world.cluster.placement_of(self.pods[uid]) if uid in self.pods else None
        return placement.node if placement else ""

    def _counts(self, manifest: Json) -> bool:
        return needs_room(manifest) and (bool(node_of(manifest)) or manifest["spec"].get("schedulerName") == self.name)

    def _pod_changed(self, manifest: Json, *, deleted: bool, is_news: bool = True) -> None:
        uid, node = uid_of(manifest), node_of(manifest)
        counts = not deleted and self._counts(manifest)
        if deleted or counts or scheduled_condition(manifest) or not needs_room(manifest):
            self.undecided_since.pop(uid, None)
        else:
            self.undecided_since.setdefault(uid, time.monotonic())
        old = self.manifests.pop(uid, None)
        if not counts:
            self.leaving.pop(uid, None)
            self.sent.discard(uid)
            self._remove(uid)
            self.withdraw(uid)
            return
        self.manifests[uid] = manifest
        is_same = old is not None and essentials(old) == essentials(manifest)
        if uid in self.sent and not node:
            # This is older than our binding, and is looked at again when that comes back.
            self.manifests[uid] = manifest if is_same or old is None else old
            return
        is_expected = self._node_of(uid) == node if uid in self.sent else old is not None and node_of(old) == node
        self.sent.discard(uid)
        if uid in self.leaving or (is_same and is_expected):
            return
        self._disturb(node)
        self.withdraw(uid)
        if old is None and is_news and uid in self.pods:
            self._recent.append(self.pods[uid])
            self._new_pods += 1

    def _create(self, uid: str) -> None:
        manifest = self.manifests[uid]
        if uid in self.leaving or (node_of(manifest) and node_of(manifest) not in self.world.cluster):
            return
        pod, fault = self._read_pod(manifest)
        self._enter(uid, pod)
        if not pod.node_name and (hold := Reason(fault) if fault else self._obstacle(pod)):
            self.world.scheduler.update(pod, pod, hold=hold)
            self._awaiting_claims.update([uid] * (hold is _UNBOUND_CLAIM))

    def _enter(self, uid: str, pod: Pod) -> None:
        self.pods[uid], self.uids[pod] = pod, uid
        self.world.create_pod(pod, preempts=self._preempts)

    def _remove(self, uid: str) -> None:
        self._awaiting_claims.discard(uid)
        if pod := self.pods.pop(uid, None):
            del self.uids[pod]
            self.world.delete_pod(pod)

    def _obstacle(self, pod: Pod) -> Reason | None:
        """What kube-scheduler would see to in PreBind, and kss does only inside the World."""
        for volume in pod.spec.volumes:
            generated = f"{pod.name}-{volume.get('name')}" if "ephemeral" in volume else None
            if name := volume.get("persistentVolumeClaim", {}).get("claimName", generated):
                claim = self.world.objects.get(CLAIM.group, CLAIM.name, name, pod.namespace)
                if claim is None or not claim.body["spec"].get("volumeName"):
                    return _UNBOUND_CLAIM
        return _DEVICE_CLAIM if pod.spec.resource_claims else None

    def _disturb(self, node: str) -> None:
        for uid in self.outbox.on_node(node):
            if uid in self.outbox:
                self.withdraw(uid)

    def _node_changed(self, manifest: Json, *, deleted: bool) -> None:
        name, cluster = manifest["metadata"]["name"], self.world.cluster
        node = None if deleted else self._read_node(manifest)
        if node and name in cluster and node.to_manifest() == cluster.node(name).node.to_manifest():
            return  # A heartbeat.
        self._disturb(name)
        if node and name in cluster:
            self.world.update_node(node)
        elif node:
            self.world.add_node(node)
            for uid in [uid for uid, each in self.manifests.items() if node_of(each) == name]:
                self._create(uid)
        elif name in cluster:
            for pod in list(cluster.node(name).pods):
                is_waiting, uid = pod in self.world.pending, self.uids[pod]
                self._remove(uid)
                if is_waiting:
                    self._create(uid)
            self.world.remove_node(name)

    def _read_pod(self, manifest: Json) -> tuple[Pod, str]:
        named = manifest["spec"].get("schedulerName", "")
        return self._reader.read(manifest, self._profile if named == self.name else named)

    def _read_node(self, manifest: Json) -> Node | None:
        try:
            return read_node(as_document(manifest, "the cluster"), Linter(notes := Notes()), notes)
        except InputError as error:
            self._warn(f"{error} The node takes no pods from kss.")
            return None

    def _object_changed(self, manifest: Json, *, deleted: bool) -> None:
        document = as_document(manifest, "the cluster")
        (self.world.objects.delete if deleted else self.world.objects.add)(document)
        for uid in sorted(self._awaiting_claims) if document.kind == CLAIM.name else ():
            if self._obstacle(self.pods[uid]) is not _UNBOUND_CLAIM:
                self.withdraw(uid)


def _arrival_rank(manifest: Json) -> int:
    return 2 if not node_of(manifest) else 0 if annotation_of(manifest, ALIBABA_INDEX) else 1
