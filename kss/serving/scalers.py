"""Attaches each autoscaler of the input to the service whose workload it names."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import TypeVar

from kss.errors import suggest
from kss.inputs import limits
from kss.objects.documents import Source
from kss.scheduler.scheduler import Scheduler
from kss.serving.replicas.hpa_controller import start_hpa
from kss.serving.replicas.keda import Keda
from kss.serving.replicas.plugin_controller import PluginController
from kss.serving.replicas.service import Service
from kss.serving.specs.common import located, note_unread_fields
from kss.serving.specs.hpa import HorizontalPodAutoscaler
from kss.serving.specs.keda import ScaledObject
from kss.serving.specs.service import ReplicaScaler

ScalerT = TypeVar("ScalerT", HorizontalPodAutoscaler, ScaledObject, ReplicaScaler)

_NOT_SIMULATED = (
    ("keda.sh", "ScaledJob"),
    ("http.keda.sh", "HTTPScaledObject"),
    ("autoscaling.k8s.io", "VerticalPodAutoscaler"),
    ("karpenter.sh", "Provisioner"),
)


def start_scalers(services: Sequence[Service], scheduler: Scheduler, start: datetime) -> None:
    for group, kind in _NOT_SIMULATED:
        for document in scheduler.objects.documents(group, kind):
            scheduler.notes.add(f"{document.source}: a {kind} is not simulated, and has no effect.")
    for hpa, source, service in _attached(HorizontalPodAutoscaler, services, scheduler):
        limits.PODS.check(hpa.spec.max_replicas, source.at("maxReplicas"))
        if not service.replicas:
            scheduler.notes.add(f"{source}: an HPA leaves a workload with 0 replicas alone. Start it with 1 or more.")
        start_hpa(hpa, source, service)
    for scaled, source, service in _attached(ScaledObject, services, scheduler):
        limits.PODS.check(scaled.spec.max_replica_count, source.at("maxReplicaCount"))
        Keda(scaled, source, service, start, scheduler.notes).start()
    for manifest, source, service in _attached(ReplicaScaler, services, scheduler):
        limits.PODS.check(manifest.spec.max_replicas, source.at("maxReplicas"))
        PluginController(manifest, source, service, scheduler).start()


def _attached(
    kind: type[ScalerT], services: Sequence[Service], scheduler: Scheduler
) -> Iterator[tuple[ScalerT, Source, Service]]:
    by_workload = {service.workload.key: service for service in services}
    for manifest, source in located(scheduler.objects, kind):
        owner, target = manifest.metadata.controller, manifest.spec.scale_target_ref
        if owner and owner.kind == ScaledObject.KIND and scheduler.objects.of(ScaledObject):
            continue  # A dump holds the HPA that KEDA made.
        label = f"{kind.KIND} {manifest.name}"
        service = by_workload.get((manifest.namespace, target.kind, target.name))
        if service is None:
            known = [f"{workload_kind} {namespace}/{name}" for namespace, workload_kind, name in by_workload]
            wanted = f"{target.kind} {manifest.namespace}/{target.name}"
            scheduler.notes.add(f"{label} is not run: no ServiceModel describes {wanted}. {suggest(wanted, known)}")
            continue
        if service.scaler:
            raise source.at("scaleTargetRef").error(f"{service.scaler} already scales {target.name}. Keep one of them.")
        service.scaler = label
        note_unread_fields(manifest.spec, source, scheduler.notes)
        yield manifest, source, service
