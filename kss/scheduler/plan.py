"""PreFilter and PreScore, planned once for each shape of pod.

Pods have one shape if they share their `spec` and `gpu` and the plugins' `pre_signature` for them. A plan starts with
every plugin to call. After its first cycle it keeps the answers of those that gave a pre-signature, and goes on calling
the rest.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from kss.framework import Cluster, CycleState, NodeBatch, Plugin, Pod
from kss.framework.outcomes import Rejection
from kss.framework.status import SKIP, SUCCESS, Code, Status
from kss.policy.blame import broken_contract, expect_status
from kss.policy.hints import Stage, no_signature, pre_signature_of
from kss.policy.profile import Profile
from kss.scheduler.cache import Cache
from kss.scheduler.filter_stage import FilterStage, RejectionCodes
from kss.scheduler.filtering import Filters
from kss.scheduler.scoring import Scorers, ScoreStage

StageT = TypeVar("StageT", bound=Stage)

_MOST_PLANS = 2048


class _Phase(Generic[StageT]):
    """PreFilter with the filters, or PreScore with the scorers: what must still be asked in each cycle."""

    def __init__(self, hooks: Sequence[Any], stages: Sequence[StageT], declared: Set[Plugin], *, scores: bool) -> None:
        self.hooks = hooks
        self._scores = scores
        self.is_settled = False
        """Whether nothing is left to ask."""
        self._stages = self._unsettled = stages
        self._declared: Set[Plugin] | None = declared
        self._signatures: dict[StageT, Hashable] = {}
        self._answers: object = None

    def changed_questions(
        self, pod: Pod, skipped: set[Plugin], must_repeat: Sequence[Plugin]
    ) -> list[tuple[StageT, Hashable]] | None:
        """The stages to run, each with the pod's signature. None if they are those of the last cycle."""
        fresh = {stage: stage.signature(pod) for stage in self._unsettled if stage.plugin not in skipped}
        if (skipped, fresh) == self._answers:
            return None
        self._answers = skipped, fresh
        self._signatures |= fresh
        questions = [(stage, self._signatures[stage]) for stage in self._stages if stage.plugin not in skipped]
        if (declared := self._declared) is not None:
            cacheable = [stage.plugin for stage, signature in questions if signature is not None or self._scores]
            kept = skipped.union(cacheable).difference(must_repeat).intersection(declared)
            self.hooks = [plugin for plugin in self.hooks if plugin not in kept]
            dropped, hooks = kept & skipped, set(self.hooks)
            self._stages = [stage for stage in self._stages if stage.plugin not in dropped]
            self._unsettled = [
                stage
                for stage in self._stages
                if stage.plugin in hooks or not (stage.plugin in declared or stage.signature is no_signature)
            ]
            self._declared, self.is_settled = None, not (self.hooks or self._unsettled)
        return questions


class Plan:
    def __init__(self, planner: "Planner", pre_signatures: Mapping[Plugin, Hashable]) -> None:
        self._planner = planner
        self._pre_signatures = pre_signatures
        self._declared = pre_signatures.keys() if planner.cache.enabled else frozenset[Plugin]()
        self.filtering = _Phase(planner.profile.pre_filters, planner.filter_stages, self._declared, scores=False)
        self.scoring: _Phase[ScoreStage]
        self._scoring_version = -1
        self._skipped: Set[Plugin] = frozenset()
        self._filters: Filters
        self._scorers: Scorers

    def declares(self, plugin: Plugin) -> bool:
        return plugin in self._pre_signatures

    def keeps(self, stage: FilterStage) -> bool:
        """Whether the filter has a signature that holds for as long as the plan does."""
        return self.declares(stage.plugin) and stage in self._filters.cacheable

    def pre_filter(self, state: CycleState, pod: Pod) -> Filters:
        """As upstream's RunPreFilterPlugins."""
        phase = self.filtering
        if phase.is_settled:
            return self._filters
        skipped: set[Plugin] = set()
        must_repeat: list[Plugin] = []
        refusal = None
        subsets: dict[str, Set[str]] = {}
        for plugin in phase.hooks:
            written, answer = len(state), plugin.pre_filter(state, pod)
            if answer is SKIP:
                skipped.add(plugin)
            elif answer is SUCCESS:
                pass
            elif isinstance(answer, Set):
                subsets[plugin.name] = answer
                must_repeat.append(plugin)
            elif expect_status(answer, plugin, "pre_filter", pod).code is Code.SKIP:
                skipped.add(plugin)
            elif not answer.ok:
                refusal = Rejection(plugin.name, answer)
                if answer.code is not Code.UNSCHEDULABLE:
                    break
            if len(state) != written:
                must_repeat.append(plugin)
        if refusal:
            return self._planner.filters((), None, refusal)
        if (questions := phase.changed_questions(pod, skipped, must_repeat)) is not None:
            self._filters = self._planner.filters(questions)
        self._skipped = skipped
        return self._planner.filters(self._filters.questions, *_intersect(subsets)) if subsets else self._filters

    def pre_score(self, state: CycleState, pod: Pod, nodes: NodeBatch) -> Scorers:
        planner = self._planner
        if self._scoring_version != planner.table.node_version:
            self._scoring_version = planner.table.node_version
            self.scoring = _Phase(planner.profile.pre_scorers, planner.score_stages, self._declared, scores=True)
        if self.scoring.is_settled:
            return self._scorers
        skipped: set[Plugin] = set()
        must_repeat: list[Plugin] = []
        for plugin in self.scoring.hooks:
            written, status = len(state), plugin.pre_score(state, pod, nodes)
            if status is SUCCESS:
                pass
            elif status is SKIP or expect_status(status, plugin, "pre_score", pod).code is Code.SKIP:
                skipped.add(plugin)
            elif not status.ok:
                raise broken_contract(plugin, "pre_score", pod, status.message or "it may only succeed or skip.")
            if len(state) != written:
                must_repeat.append(plugin)
        if (questions := self.scoring.changed_questions(pod, skipped, must_repeat)) is not None:
            self._scorers = Scorers(questions, planner.cache)
        return self._scorers

    def uncacheable(self, filters: Filters) -> list[Any]:
        """The plugins whose PreFilter or Filter applies to the pod, and has no filter signature to go by."""
        if self.filtering.is_settled and len(filters.cacheable) == len(filters.questions):
            return []
        accounted_for = {*self._skipped, *(stage.plugin for stage in filters.cacheable)}
        plugins = dict.fromkeys([*self.filtering.hooks, *(stage.plugin for stage, _ in filters.questions)])
        return [plugin for plugin in plugins if plugin not in accounted_for]

    def equivalence_class(self, pod: Pod, filters: Filters) -> Hashable | None:
        """Equal for pods that the filters would always judge alike. `filters` is what `pre_filter` has just given."""
        if filters.refusal:
            return None
        cacheable = tuple([question for question in filters.questions if question[1] is not None])
        others = tuple([(plugin, self._pre_signatures.get(plugin)) for plugin in self.uncacheable(filters)])
        if any(signature is None for _, signature in others):
            return None
        return (cacheable, others, pod.spec, pod.gpu) if others else cacheable


@dataclass(slots=True)
class _Shape:
    """The plans for one `spec` and `gpu`."""

    varying: dict[Plugin, Callable[[Pod], Hashable | None]]
    """The plugins that read more of such a pod."""
    plans: dict[tuple[Hashable, ...], Plan]


class Planner:
    """Keeps one profile's plans, until a plugin invalidates its answers."""

    def __init__(self, profile: Profile, cluster: Cluster, cache: Cache) -> None:
        self.profile, self.table, self.cache = profile, cluster.table, cache
        self.codes = RejectionCodes()
        self.filter_stages = [FilterStage(plugin, cluster, self.codes) for plugin in profile.filters]
        self.score_stages = [ScoreStage(plugin, weight, cluster) for plugin, weight in profile.scorers.items()]
        plugins = (*profile.pre_filters, *profile.filters, *profile.pre_scorers, *profile.scorers, *profile.reserve)
        self._signers = {plugin: sign for plugin in plugins if (sign := pre_signature_of(plugin))}
        self._cluster = cluster
        self._shapes: dict[Hashable, _Shape] = {}
        self._plans = 0
        self._epoch, self._size = cache.epoch, cluster.table.size

    def plan(self, pod: Pod) -> Plan:
        if self._epoch != self.cache.epoch or self._size != self.table.size or self._plans > _MOST_PLANS:
            self._shapes, self._plans, self._epoch, self._size = {}, 0, self.cache.epoch, self.table.size
        shape = self._shapes.get((pod.spec, pod.gpu))
        if shape is None:
            varying = {plugin: sign for plugin, sign in self._signers.items() if sign(pod) != ()}
            shape = self._shapes[pod.spec, pod.gpu] = _Shape(varying, {})
        key: tuple[Hashable, ...] = ()
        for sign in shape.varying.values():
            key += (sign(pod),)
        plan = shape.plans.get(key)
        if plan is None:
            signatures: dict[Plugin, Hashable] = dict.fromkeys(self._signers, ())
            for plugin, signature in zip(shape.varying, key, strict=True):
                signatures[plugin] = signature
                if signature is None:
                    del signatures[plugin]
            plan = shape.plans[key] = Plan(self, signatures)
            self._plans += 1
        return plan

    def is_shared(self, pods: Sequence[Pod]) -> bool:
        """Whether pods with the same `spec` and `gpu` have the same plan."""
        plan = self.plan(pods[0])
        return not self._shapes[pods[0].spec, pods[0].gpu].varying or all(self.plan(pod) is plan for pod in pods)

    def filters_for(self, pod: Pod) -> Filters:
        return self.plan(pod).pre_filter(CycleState(), pod)

    def filters(
        self,
        questions: Sequence[tuple[FilterStage, Hashable]],
        only: Set[str] | None = None,
        rejection: Rejection | None = None,
    ) -> Filters:
        return Filters(questions, self._cluster, self.cache, self.codes, only, rejection)


def _intersect(subsets: Mapping[str, Set[str]]) -> tuple[Set[str], Rejection]:
    """The nodes that every PreFilter named, and the rejection for all others."""
    only = frozenset.intersection(*map(frozenset, subsets.values()))
    names = " ".join(sorted(subsets))
    culprits = f"plugin(s) [{names}]"
    if not only:
        culprits = f"plugin {names}" if len(subsets) == 1 else f"{culprits} simultaneously"
    return only, Rejection(next(iter(subsets)), Status.unresolvable(f"node(s) didn't satisfy {culprits}"), "node")
