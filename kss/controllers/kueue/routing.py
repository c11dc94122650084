"""Which ClusterQueue a job goes to, or why it goes to none."""

from collections.abc import Mapping

from kss.cluster.store import Store
from kss.controllers.kueue.cluster_queue import ClusterQueue
from kss.controllers.kueue.job import Job
from kss.objects.keys import NAMESPACE_NAME
from kss.objects.kueue.configuration import Configuration
from kss.objects.kueue.queues import LocalQueue

_UNMANAGED_NAMESPACES = ("kube-system", "kueue-system")


class Router:
    def __init__(self, objects: Store, configuration: Configuration, queues: Mapping[str, ClusterQueue]) -> None:
        self._objects = objects
        self._configuration = configuration
        self._queues = queues
        self._local = {(each.namespace, each.name): each for each in objects.of(LocalQueue)}
        self._by_name: dict[str, list[LocalQueue]] = {}
        for each in self._local.values():
            self._by_name.setdefault(each.name, []).append(each)

    def manages(self, namespace: str) -> bool:
        selector = self._configuration.managed_jobs_namespace_selector
        return selector.matches(self._labels(namespace)) if selector else namespace not in _UNMANAGED_NAMESPACES

    def default_queue(self, namespace: str) -> str | None:
        """That of a job which names none. None if Kueue leaves such a job alone, and empty if it waits for ever."""
        if (namespace, "default") in self._local:
            return "default"
        return "" if self._configuration.manage_jobs_without_queue_name else None

    def knows(self, name: str) -> bool:
        return name in self._queues or name in self._by_name

    def local_queue(self, job: Job) -> LocalQueue | None:
        """A loose name is sought in the job's namespace, then among the ClusterQueues, then in every namespace."""
        found = self._local.get((job.namespace, job.local_queue))
        if found or not job.is_loose or job.local_queue in self._queues:
            return found
        alike = self._by_name.get(job.local_queue, [])
        return alike[0] if len({each.spec.cluster_queue for each in alike}) == 1 else None

    def route(self, job: Job) -> tuple[str, str]:
        """The ClusterQueue's name, and Kueue's words if the job cannot wait there."""
        local = self.local_queue(job)
        if local is None and not (job.is_loose and job.local_queue in self._queues):
            return "", f"LocalQueue {job.local_queue} doesn't exist"
        name = local.spec.cluster_queue if local else job.local_queue
        if local and local.spec.stop_policy != "None":
            return name, f"LocalQueue {local.name} is inactive"
        if name not in self._queues:
            return name, f"ClusterQueue {name} doesn't exist"
        if self._queues[name].why_inactive:
            return name, f"ClusterQueue {name} is inactive"
        selector = self._queues[name].spec.namespace_selector
        if selector and (job.is_loose or selector.is_empty or selector.matches(self._labels(job.namespace))):
            return name, ""
        return name, "workload namespace doesn't match ClusterQueue selector"

    def drain_reason(self, job: Job) -> str | None:
        """Why an admitted job has to go, if one of its queues is being drained or is gone."""
        local, queue = self.local_queue(job), self._queues.get(job.cluster_queue)
        if local and local.spec.stop_policy == "HoldAndDrain":
            return "LocalQueueStopped"
        return "ClusterQueueStopped" if queue is None or queue.spec.stop_policy == "HoldAndDrain" else None

    def _labels(self, namespace: str) -> Mapping[str, str]:
        document = self._objects.get("", "Namespace", namespace)
        labels = document.metadata.get("labels") if document else None
        return {**(labels if isinstance(labels, dict) else {}), NAMESPACE_NAME: namespace}
