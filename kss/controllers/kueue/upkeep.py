"""What changes for a job as its pods end or lose their node."""

from collections import Counter

from kss.controllers.api import Api
from kss.controllers.kueue.cache import Cache
from kss.controllers.kueue.job import Job
from kss.controllers.kueue.quota import Usage
from kss.controllers.kueue.shapes import Shapes
from kss.controllers.kueue.workload import PodSetAdmission, Shape
from kss.controllers.workloads import WorkloadController

PodSets = tuple[PodSetAdmission, ...]


def has_finished(job: Job, api: Api) -> bool:
    if job.members or job.is_podless:
        return False
    owner, workloads = job.owner, api.controller(WorkloadController)
    # One of several replicas has an identity of its own, and ends with its pods.
    if owner is None or workloads is None or job.name != owner.name:
        return True
    return not api.objects.get(owner.group, owner.kind, owner.name, owner.namespace) or workloads.is_finished(owner)


def still_needed(job: Job, shapes: Shapes) -> tuple[Shape, Usage, PodSets] | None:
    """Pods that have succeeded, and that no others follow, give their quota back. None if there are no new ones."""
    admission = job.admission
    assert admission is not None
    asked, usage, pod_sets = list(job.shape.pod_sets), dict(admission.usage), list(admission.pod_sets)
    for position, each in enumerate(admission.pod_sets):
        left = _pods_to_come(job, position)
        if left is not None and left < min(each.pods, asked[position].count):
            gone = min(each.pods, asked[position].count) - left
            for resource, flavor in each.flavors.items():
                usage[flavor, resource] -= gone * asked[position].requests.get(resource, resource == "pods")
            asked[position] = shapes.resized(asked[position], left)
    shape = shapes.shape(job.shape.priority, asked)
    return None if tuple(asked) == job.shape.pod_sets else (shape, usage, tuple(pod_sets))


def _pods_to_come(job: Job, position: int) -> int | None:
    if position not in job.succeeded:
        return None
    live = sum(member.position == position for member in job.members.values())
    if job.owner is None:
        return live
    template = next((each for each in job.templates if each.name == job.shape.pod_sets[position].name), None)
    if template is None or template.completions is None:
        return None
    return max(live, template.completions * template.replicas - job.succeeded[position])


def host_replaced(job: Job, cache: Cache) -> PodSets | None:
    """The admission with other hosts in place of one that is gone. None if there are none, or several are gone."""
    assert job.admission is not None
    pod_sets, all_lost = list(job.admission.pod_sets), set()
    for position, each in enumerate(pod_sets):
        topology = cache.topologies.of.get(each.placement.flavor) if each.placement else None
        if each.placement is None or topology is None or not topology.has_hosts:
            continue
        stranded = {member.domain for member in job.members.values() if not member.node}
        domains = Counter(each.placement.domains)
        lost = {domain for domain in domains if domain not in topology.leaf_of and domain in stranded}
        if not lost:
            continue
        all_lost |= lost
        pods = sum(domains.pop(domain) for domain in lost)
        kept = [domain for domain in domains if domain in topology.leaf_of]
        found = topology.replace(job.shape.pod_sets[position], kept, pods)
        if found is None or len(all_lost) > 1:
            return None
        pod_sets[position] = each._replace(placement=each.placement._replace(domains=dict(domains + Counter(found))))
    return tuple(pod_sets)
