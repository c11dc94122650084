"""The real scheduler decides, kss says what it would have done, and then follows the real choice."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kss.errors import InputError
from kss.framework.features import Features
from kss.live.client.kinds import BIND_COMPLETED, CLAIM, Json
from kss.live.validation.blind_spots import has_hidden_gpus, unsendable
from kss.live.validation.claims import comparable, real_devices
from kss.live.validation.fence import fenced_pod
from kss.live.validation.mirror import Mirror, Opinion
from kss.live.validation.results import Aspect, Disagreement, View
from kss.live.validation.stage import Stage, Verdict
from kss.live.validation.steps import Binding
from kss.live.validation.tally import Case, Tally
from kss.live.validation.vetting import vet
from kss.objects.pod import Pod
from kss.objects.scheduler_config import DEFAULT_SCHEDULER
from kss.policy.resolution import Policy, ProfilePlan

_FEWEST_SAMPLED = 100
_FENCING_FILTER = "NodeAffinity"


@dataclass(frozen=True)
class Comparison:
    """A stock policy, and the configuration that both sides run for it."""

    policy: Policy
    config: Json
    features: Features

    def profile_of(self, pod: Pod) -> ProfilePlan | None:
        plans = {plan.name: plan for plan in self.policy.profiles}
        if self.policy.takes_all_pods or not pod.spec.scheduler_name:
            return plans.get(DEFAULT_SCHEDULER, self.policy.profiles[0])
        return plans.get(pod.spec.scheduler_name)


class Lockstep:
    def __init__(self, stage: Stage, comparison: Comparison, tally: Tally) -> None:
        self._stage, self._comparison, self._tally = stage, comparison, tally
        self._mirror = Mirror(stage, comparison.config, comparison.features)
        if len(self._mirror.nodes) > len(stage.fleet.nodes):
            for plan in comparison.policy.profiles:
                if _FENCING_FILTER not in plan.plugins["filter"]:
                    raise InputError(
                        f"Profile {plan.name!r} has no {_FENCING_FILTER} filter, so nothing would keep the pods off "
                        "the cluster's real nodes. Enable it, or use --cluster local."
                    )

    def run(self, pods: Sequence[Pod]) -> None:
        """Try each pending pod once, most urgent first."""
        hidden_gpus = any(map(has_hidden_gpus, pods))
        for pod in sorted((pod for pod in pods if not pod.node_name), key=lambda pod: -pod.priority):
            plan = self._comparison.profile_of(pod)
            if plan is None:
                self._tally.set_apart(pod, f"not sent: no profile is named {pod.spec.scheduler_name!r}")
            elif reason := unsendable(pod, self._stage.has_devices):
                self._tally.set_apart(pod, reason)
            elif self._mirror.awaits_claims(pod):
                self._tally.set_apart(pod, "not sent: it would wait for a claim or a template that is missing")
            elif hidden_gpus and pod.gpu.devices and not pod.gpu.resource:
                self._vet(pod, plan)
            else:
                self._compare(pod, plan)

    def _vet(self, pod: Pod, plan: ProfilePlan) -> None:
        """The two sides count GPUs differently here, so kss decides."""
        if binding := self._mirror.choose(fenced_pod(pod), plan.name):
            vet(self._stage, Binding(pod, *binding), self._tally)
            self._follow(pod)
        else:
            self._tally.set_apart(pod, "not sent: kss finds no node, by a count of GPUs that kube-scheduler cannot see")

    def _compare(self, pod: Pod, plan: ProfilePlan) -> None:
        stage, mirror, fenced = self._stage, self._mirror, fenced_pod(pod)
        verdict = stage.submit(pod, plan.name)
        opinion = mirror.judge(fenced, plan.name)
        difference = _difference(opinion, verdict) or self._device_difference(fenced, verdict)
        # The cluster's controllers may have changed something since kss last looked.
        has_changed_objects = (bool(verdict.node) and self._awaits_volumes(pod)) or stage.has_devices
        if difference and mirror.catch_up(keep_objects=has_changed_objects):
            opinion = mirror.judge(fenced, plan.name)
            difference = _difference(opinion, verdict) or self._device_difference(fenced, verdict)
        if difference is None:
            self._tally.agree("preempted" if verdict.victims else "placed" if verdict.node else "unschedulable")
        elif difference[0] in ("node", "victims") and self._may_have_sampled(plan, opinion):
            self._tally.set_apart(pod, "not kss's best, but the cluster's scheduler may have looked at only some nodes")
        else:
            real = View(nodes=(verdict.node,) if verdict.node else (), message=verdict.message, victims=verdict.victims)
            aspect, explanation = difference
            disagreement = Disagreement(
                namespace=pod.namespace,
                name=pod.name,
                aspect=aspect,
                explanation=explanation,
                kss=opinion.view,
                real=real,
            )
            as_sent = replace(pod, spec=pod.spec.changed(scheduler_name=plan.name))
            self._tally.disagree(disagreement, lambda: Case(mirror.as_input(), as_sent))
        if verdict.node:
            self._follow(pod, verdict.victims)
        if stage.has_devices and (verdict.node or "deallocation" in (verdict.message or "")):
            mirror.catch_up()

    def _device_difference(self, pod: Pod, verdict: Verdict) -> tuple[Aspect, str] | None:
        ours = self._mirror.devices(pod, verdict.node) if verdict.node and not verdict.victims else None
        if ours is None or ours == (theirs := real_devices(self._stage.cluster.client, pod)):
            return None
        return "devices", f"kss allocates {', '.join(ours)}; the real scheduler {', '.join(theirs)}."

    def _follow(self, pod: Pod, victims: Sequence[str] = ()) -> None:
        self._mirror.follow(self._stage.pods.get(pod.key), victims)
        if self._awaits_volumes(pod):
            self._stage.settle()
            self._mirror.catch_up()

    def _awaits_volumes(self, pod: Pod) -> bool:
        names = {volume.get("persistentVolumeClaim", {}).get("claimName") for volume in pod.spec.volumes}
        claims = self._mirror.objects.documents(CLAIM.group, CLAIM.name) if names else ()
        return any(
            (claim["namespace"], BIND_COMPLETED in claim.get("annotations", ())) == (pod.namespace, False)
            for claim in (document.body["metadata"] for document in claims)
            if claim["name"] in names
        )

    def _may_have_sampled(self, plan: ProfilePlan, opinion: Opinion) -> bool:
        if self._stage.cluster.configured_by_kss:
            return False
        if opinion.view.victims:
            return len(self._mirror.nodes) > _FEWEST_SAMPLED
        return plan.percentage_of_nodes_to_score < 100 and len(opinion.totals) > _FEWEST_SAMPLED


def _difference(opinion: Opinion, verdict: Verdict) -> tuple[Aspect, str] | None:
    view, node = opinion.view, verdict.node
    if node and not verdict.victims:
        if node not in opinion.totals:
            return "feasibility", f"The real scheduler chose {node}, which kss rules out: {opinion.objection(node)}."
        if node not in view.nodes:
            best = view.nodes[0]
            scores = f"kss gives it {opinion.account(node)}, and {best} {opinion.account(best)}"
            return "node", f"The real scheduler chose {node}. {scores}."
        return None
    if opinion.totals:
        return "feasibility", "kss finds room for the pod, and the real scheduler finds none."
    if (verdict.victims or view.victims) and ((node,), verdict.victims) != (view.nodes, view.victims):
        return "victims", "The two would preempt different pods."
    if comparable(verdict.message) != comparable(view.message):
        return "message", "Neither finds room for the pod, but they give different reasons."
    return None
