"""The scheduling cycle of one profile, in the order of kube-scheduler's schedule_one.go."""

from dataclasses import replace

import numpy as np

from kss.framework import Code, CycleState, Ints, Mask, NodeInfo, Pod
from kss.framework.outcomes import Diagnosis, Evaluation, Failure, Preemption, Rejection
from kss.policy import profiling
from kss.policy.blame import expect_status
from kss.policy.profile import Profile
from kss.scheduler.binding import Reservation
from kss.scheduler.cache import Cache, any_in, mask_of
from kss.scheduler.filtering import Filters
from kss.scheduler.lifecycle import Lifecycle
from kss.scheduler.plan import Planner
from kss.scheduler.queue import Entry
from kss.scheduler.retries import plan_retry
from kss.scheduler.sampling import Sampler
from kss.scheduler.scoring import sum_of
from kss.scheduler.tie_break import TieBreaker


class Cycle:
    def __init__(self, profile: Profile, pods: Lifecycle, cache: Cache, sampler: Sampler, ties: TieBreaker) -> None:
        self.profile, self.pods, self.ties = profile, pods, ties
        self.cluster = pods.cluster
        self.planner = Planner(profile, self.cluster, cache)
        self._sampler = sampler if profile.percentage_of_nodes_to_score < 100 else None
        self._nominations = pods.nominations
        self._profiler = profiling.ACTIVE.get()
        self._last_feasible: Mask | None = None
        self._last_fitting: Mask | None = None
        self._last_nodes = self.cluster.batch()

    def schedule_one(self, entry: Entry) -> None:
        """Find the pod a node and bind it there, or else preempt for it or leave it to wait."""
        pod, pods = entry.pod, self.pods
        evaluation = self._try_nominated_node(pod) if self._nominations.pods_on else None
        evaluation = evaluation or self.evaluate(pod, sample=True, by_scorer=pods.observers.want_scores)
        if evaluation.node is None:
            self._handle_failure(entry, evaluation)
            return
        pods.queue.remove(pod)
        reservation = self.assume(evaluation, evaluation.node, entry)
        waits_in_permit = reservation.reserve() and self.profile.permit and pods.waiting_pods.admit(reservation)
        if not waits_in_permit:
            pods.finish_binding(reservation)

    def evaluate(
        self,
        pod: Pod,
        among: Ints | None = None,
        *,
        sample: bool = False,
        by_scorer: bool = True,
        diagnose: bool = False,
    ) -> Evaluation:
        """Filter, score and select a host, changing nothing. With `sample`, stop at enough feasible nodes."""
        state, cluster, plan = CycleState(), self.cluster, self.planner.plan(pod)
        filters = plan.pre_filter(state, pod)
        feasible, diagnosis = self.find_nodes_that_fit(filters, state, pod, among, diagnose)

        if sample and self._sampler and (rows := self._sampler.take(feasible, self.profile)) is not None:
            nodes = cluster.batch(rows)
        else:
            if feasible is not self._last_feasible:
                self._last_feasible, self._last_nodes = feasible, cluster.batch(feasible.nonzero()[0])
            nodes, rows = self._last_nodes, self._last_nodes.rows
        if len(rows) < 2:
            return Evaluation(pod, state, rows, diagnosis, cluster.infos[rows.item()] if len(rows) else None)

        scorers = plan.pre_score(state, pod, nodes)
        if self._profiler:
            self._profiler.count_wanted(scorers.questions, len(rows))
        if scorers.picker and not by_scorer:
            return Evaluation(pod, state, rows, diagnosis, cluster.infos[scorers.picker(nodes)])
        scores = scorers.scores(state, pod, nodes, feasible) if by_scorer else {}
        totals = sum_of(list(scores.values())) if scores else scorers.totals(state, pod, nodes, feasible)
        best = cluster.infos[self.ties.choose(rows, totals)]
        return Evaluation(pod, state, rows, diagnosis, best, scores, totals if by_scorer else None)

    def find_nodes_that_fit(
        self, filters: Filters, state: CycleState, pod: Pod, among: Ints | None, diagnose: bool
    ) -> tuple[Mask, Diagnosis | None]:
        """Which rows are feasible; and why the others are not, if none is or if `diagnose` asks."""
        table, codes = self.cluster.table, self.planner.codes
        within = None if among is None else mask_of(among, table.size) & table.present
        feasible, asked = filters.run(state, pod, within)
        if self._profiler:
            self._profiler.count_wanted(filters.questions, len(self.cluster) if among is None else len(among))
        refused = self._judge_nominated_nodes(pod, within) if self._nominations.pods_on and not filters.refusal else {}
        if refused:
            feasible = feasible & ~mask_of(list(refused), table.size)
        if not (diagnose or codes.has_errors) and (feasible is self._last_fitting or any_in(feasible)):
            self._last_fitting = feasible
            return feasible, None

        diagnosis = filters.diagnose(pod, within, asked, refused)
        if diagnosis.failure.error:
            feasible = np.zeros_like(feasible)
        return feasible, diagnosis if diagnose or not any_in(feasible) else None

    def pre_filter(self, state: CycleState, pod: Pod) -> Filters:
        return self.planner.plan(pod).pre_filter(state, pod)

    def check(self, pod: Pod, node: str) -> Rejection | None:
        """One node's verdict. As upstream, the pod must fit both with and without the pods nominated to it."""
        return (node in self._nominations.pods_on and self._check_with_nominated(pod, node)) or self._check(pod, node)

    def post_filter(self, state: CycleState, pod: Pod, diagnosis: Diagnosis) -> tuple[Failure, Preemption | None]:
        """What PostFilter adds to a failure's message, and whom it would evict."""
        failure, reasons = diagnosis.failure, list[str]()
        if not (failure.nodes and self.profile.post_filters) or failure.error:
            return failure, None
        for plugin in self.profile.post_filters:
            answer = plugin.post_filter(state, pod, diagnosis)
            if isinstance(answer, Preemption):
                return failure, answer
            if expect_status(answer, plugin, "post_filter", pod).code is not Code.UNSCHEDULABLE:
                return replace(failure, post_filter_message=answer.message), None
            reasons += answer.reasons
        return replace(failure, post_filter_message=", ".join(reasons)), None

    def assume(self, evaluation: Evaluation, node: NodeInfo, entry: Entry | None = None) -> Reservation:
        """Put the pod on its node and devices, where it holds its room until it is bound or sent back."""
        placement = self.profile.propose(evaluation.pod, node)
        self.cluster.put_back(placement)
        return Reservation(self.profile, evaluation, placement, self.cluster.infos[node.row], entry)

    def _handle_failure(self, entry: Entry, evaluation: Evaluation) -> None:
        pod, pods, diagnosis = entry.pod, self.pods, evaluation.diagnosis
        assert diagnosis is not None
        if pod not in pods.queue:  # It had its one try.
            pods.keep_pending(pod, diagnosis.failure)
            return
        failure, preemption = diagnosis.failure, None
        if may_preempt := pod not in pods.non_preempting:
            failure, preemption = self.post_filter(evaluation.state, pod, diagnosis)
        if preemption and preemption.victims:
            # It stays active. Parking it would stop its equivalence class, whose next pod may preempt elsewhere.
            pods.keep_pending(pod, failure)
            pods.preempt(pod, preemption)
            return
        pods.queue.park(entry, plan_retry(self.planner, pod, failure, may_preempt, pods), failure)
        pods.keep_pending(pod, failure)
        if self.profile.post_filters:
            pods.drop_idle_nomination(pod)

    def _try_nominated_node(self, pod: Pod) -> Evaluation | None:
        node = self._nominations.node_of.get(pod)
        if node is None or node not in self.cluster:
            return None
        evaluation = self.evaluate(pod, np.array([self.cluster.node(node).row]))
        return evaluation if evaluation.node else None

    def _judge_nominated_nodes(self, pod: Pod, within: Mask | None) -> dict[int, Rejection]:
        nodes = [self.cluster.node(name) for name in self._nominations.pods_on if name in self.cluster]
        asked = (node for node in nodes if within is None or within[node.row])
        return {node.row: rejection for node in asked if (rejection := self._check_with_nominated(pod, node.name))}

    def _check_with_nominated(self, pod: Pod, node: str) -> Rejection | None:
        ahead = self._nominations.ahead_of(pod, node)
        if not ahead:
            return None
        with self.cluster.claims_frozen(), self.cluster.transaction():
            for other in ahead:
                if self.cluster.placement_of(other) is None:
                    self.cluster.place(other, node)
            return self._check(pod, node)

    def _check(self, pod: Pod, node: str) -> Rejection | None:
        state = CycleState()
        return self.planner.plan(pod).pre_filter(state, pod).check(state, pod, self.cluster.node(node))
