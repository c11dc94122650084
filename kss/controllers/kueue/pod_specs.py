"""What an admission adds to a pod: its flavors' labels and tolerations, and its topology domain."""

from collections.abc import Hashable, Mapping

from kss.controllers.kueue.cache import Cache
from kss.controllers.kueue.job import Member
from kss.controllers.kueue.workload import PodSetAdmission
from kss.objects.kueue.keys import ADMISSION_GATE, TOPOLOGY_GATE
from kss.objects.pod import Pod
from kss.objects.pod_spec import PodSpec


class AdmittedPods:
    """Pods that get the same additions share one spec, which is what the scheduler caches its work by."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._specs: dict[Hashable, PodSpec] = {}

    def of(self, pod: Pod, member: Member, admission: PodSetAdmission) -> Pod:
        job, domain = member.job, member.domain or ()
        # The pods of a dump carry what an earlier admission added. The Workload or the template has the original.
        original = job.shape.pod_sets[member.position].spec if job.record or job.owner else pod.spec
        key = (pod.spec, original, domain, *admission.flavors.values())
        if key not in self._specs:
            levels = self._cache.levels.get(admission.placement.flavor, ()) if admission.placement else ()
            in_domain = dict(zip(reversed(levels), reversed(domain), strict=False))
            self._specs[key] = self._spec(pod.spec, original, admission, in_domain)
        spec = self._specs[key]
        # Nothing that a pod copies from its spec has changed.
        return pod if spec is pod.spec else pod.sibling(pod.name, spec=spec)

    def _spec(self, spec: PodSpec, original: PodSpec, admission: PodSetAdmission, domain: Mapping[str, str]) -> PodSpec:
        selector, tolerations = dict(original.node_selector), list(spec.tolerations)
        for flavor in filter(None, map(self._cache.flavors.get, dict.fromkeys(admission.flavors.values()))):
            selector |= flavor.spec.node_labels
            present = {each.fingerprint for each in tolerations}
            tolerations += [each for each in flavor.spec.tolerations if each.fingerprint not in present]
        gates = tuple(gate for gate in spec.scheduling_gates if gate.name not in (ADMISSION_GATE, TOPOLOGY_GATE))
        fields = {"node_selector": {**selector, **domain}, "tolerations": tuple(tolerations), "scheduling_gates": gates}
        changes = {name: value for name, value in fields.items() if value != getattr(spec, name)}
        return spec.changed(**changes) if changes else spec
