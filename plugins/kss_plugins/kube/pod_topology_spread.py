"""Topology spread constraints."""

import math
from collections.abc import Hashable, Iterator
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from kss.framework import (
    MAX_SCORE,
    CycleState,
    FilterPlugin,
    Ints,
    Mask,
    NodeBatch,
    PluginArgs,
    Pod,
    PreFilterPlugin,
    PreScorePlugin,
    ScorePlugin,
    Status,
)
from kss.objects.constraints import TopologySpreadConstraint
from kss.objects.keys import HOSTNAME, ZONE
from kss_plugins.kube.domains import NO_DOMAIN
from kss_plugins.kube.host_and_zone import HostAndZone
from kss_plugins.kube.peers import Peers
from kss_plugins.kube.spread_rules import Rule, SpreadRules
from kss_plugins.kube.statuses import SKIP, SUCCESS, first_of

_HARD = "DoNotSchedule"
_SOFT = "ScheduleAnyway"
_SYSTEM_SKEWS = {HOSTNAME: 3, ZONE: 5}
_LEFT_OUT = -1
_HALF = np.array(0.5)

_TOO_SKEWED = Status.unschedulable("node(s) didn't match pod topology spread constraints")
_NO_LABEL = Status.unresolvable("node(s) didn't match pod topology spread constraints (missing required label)")
_NO_CONTROLLER = (
    "The input lacks the ReplicaSet or StatefulSet of these pods, so they are not spread by its selector. "
    "Add `replicasets,statefulsets,services` to `kubectl get`."
)


class PodTopologySpread(PreFilterPlugin, FilterPlugin, PreScorePlugin, ScorePlugin):
    """Spread pods over zones, nodes or other domains, by their own constraints or else by the profile's."""

    class Args(PluginArgs):
        defaulting_type: Literal["System", "List"] = "System"
        default_constraints: tuple[TopologySpreadConstraint, ...] = ()

        @model_validator(mode="after")
        def _defaults_are_usable(self) -> Self:
            constraints = self.default_constraints
            if constraints and self.defaulting_type == "System":
                raise ValueError("defaultConstraints need defaultingType: List")
            if any(each.label_selector is not None for each in constraints):
                raise ValueError("remove labelSelector from defaultConstraints: it is worked out for each pod")
            if len({(each.topology_key, each.when_unsatisfiable) for each in constraints}) < len(constraints):
                raise ValueError("defaultConstraints repeat a topologyKey with the same whenUnsatisfiable")
            return self

    args: Args

    def setup(self) -> None:
        defaults = self.args.default_constraints
        if self.args.defaulting_type == "System":
            defaults = tuple(
                TopologySpreadConstraint(topology_key=key, max_skew=skew, when_unsatisfiable="ScheduleAnyway")
                for key, skew in _SYSTEM_SKEWS.items()
            )
        self._defaults = {
            kind: [each for each in defaults if each.when_unsatisfiable == kind] for kind in (_HARD, _SOFT)
        }
        if not self.handle.is_enabled(self.name, "score"):
            self._defaults[_SOFT] = []
        self._peers = Peers(self.handle, self._forget_rules)
        self._spread = SpreadRules(self.handle)
        self._host_and_zone = HostAndZone(self.handle, self._spread)
        self._compiled: dict[Hashable, tuple[tuple[Rule, ...], bool]] = {}

    def pre_signature(self, pod: Pod) -> Hashable | None:
        if own := pod.spec.topology_spread_constraints:
            return pod.namespace, *[each.label_selector and each.label_selector.matches(pod.labels) for each in own]
        if not (self._defaults[_SOFT] or self._defaults[_HARD]):
            return ()
        key = self._peers.key(pod)
        if key is not None and self._peers.lacks_controller(pod):
            return None  # The note names each pod.
        return (key, *pod.labels.items()) if self._defaults[_HARD] else (key,)

    def minds(self, pod: Pod, other: Pod) -> bool:
        """Whether it can matter to the filter where another pod is."""
        return any(rule.selector and rule.selector.matches(other.labels) for rule in self._rules(pod, _HARD))

    def pre_filter(self, state: CycleState, pod: Pod) -> Status:
        may_have_rules = pod.spec.topology_spread_constraints or self._defaults[_HARD]
        return SUCCESS if may_have_rules and self._rules(pod, _HARD) else SKIP

    def filter_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Iterator[tuple[Status, Mask]]:
        return first_of(self._violations(pod, nodes.rows))

    def pre_score(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Status:
        return SUCCESS if self._rules(pod, _SOFT) else SKIP

    def score_nodes(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Ints:
        """How crowded each node's domains are. A node that lacks a needed label is left out."""
        rules = self._rules(pod, _SOFT)
        if not (rules and rules[0].scope.needed_keys):
            return self._crowding(rules, nodes.rows)
        scores = np.full(len(nodes), _LEFT_OUT, np.int64)
        scored = self._spread.labelled[rules[0].scope.needed_keys][nodes.rows]
        scores[scored] = self._crowding(rules, nodes.rows[scored])
        return scores

    def normalize_scores(self, state: CycleState, pod: Pod, nodes: NodeBatch, scores: Ints) -> Ints:
        lowest, highest = scores.item(scores.argmin()), scores.item(scores.argmax())
        if lowest == _LEFT_OUT:
            scored, normalized = scores != _LEFT_OUT, np.zeros_like(scores)
            if highest != _LEFT_OUT:
                normalized[scored] = self.normalize_scores(state, pod, nodes, scores[scored])
            return normalized
        return MAX_SCORE * (highest + lowest - scores) // highest if highest else scores + MAX_SCORE

    def _weighted_scores(self, pod: Pod, nodes: NodeBatch, weight: int) -> Ints | None:
        rules = self._rules(pod, _SOFT)
        return self._host_and_zone.weighted_scores(rules[0], rules[1], nodes.rows, weight) if len(rules) == 2 else None

    def _forget_rules(self) -> None:
        self._compiled.clear()
        self.handle.invalidate(self)

    def _violations(self, pod: Pod, rows: Ints) -> Iterator[tuple[Status, Mask]]:
        for rule in self._rules(pod, _HARD):
            domains, counts = self._spread.counts(rule)
            ids, inhabited = domains.ids[rows], counts[domains.inhabited]
            if not domains.cover_all:
                yield _NO_LABEL, ids == NO_DOMAIN
            fewest = inhabited.item(inhabited.argmin()) if len(inhabited) >= rule.min_domains else 0
            yield _TOO_SKEWED, (counts > fewest + rule.max_skew - _counts_itself(rule, pod))[ids]

    def _crowding(self, rules: tuple[Rule, ...], rows: Ints) -> Ints:
        total = None
        for rule in rules:
            domains, counts = self._spread.counts(rule)
            ids = domains.ids.take(rows)
            # A peer weighs more where there are more domains to choose from. "No label" counts as one of them.
            choices = len(rows) if rule.scope.by_node else np.count_nonzero(np.bincount(ids))
            crowding = counts.take(ids) * math.log(choices + 2) + (rule.max_skew - 1.0)
            if not domains.cover_all:
                crowding *= ids != NO_DOMAIN
            total = crowding if total is None else total + crowding
        return np.zeros(len(rows), np.int64) if total is None else (total + _HALF).astype(np.int64)

    def _rules(self, pod: Pod, kind: str) -> tuple[Rule, ...]:
        if pod.spec.topology_spread_constraints:
            context: Hashable = pod.namespace
        elif not self._defaults[kind] or (context := self._peers.key(pod)) is None:
            return ()
        key = (kind, pod.spec, context)
        rules, lacks_controller = self._compiled.get(key) or self._compiled.setdefault(key, self._compile(pod, kind))
        if lacks_controller:
            self.handle.notes.add(_NO_CONTROLLER, pod)
        return rules

    def _compile(self, pod: Pod, kind: str) -> tuple[tuple[Rule, ...], bool]:
        if own := pod.spec.topology_spread_constraints:
            constraints = [each for each in own if each.when_unsatisfiable == kind]
            return self._spread.compile(pod, constraints, needs_every_key=True), False
        selector = self._peers.selector(pod)
        constraints = [each.changed(label_selector=selector) for each in self._defaults[kind]] if selector else []
        rules = self._spread.compile(pod, constraints, needs_every_key=self.args.defaulting_type == "List")
        return rules, self._peers.lacks_controller(pod)


def _counts_itself(rule: Rule, pod: Pod) -> bool:
    return rule.selector is not None and rule.selector.matches(pod.labels)
