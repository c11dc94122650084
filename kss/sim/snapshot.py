"""Saving a cluster as manifests that read back to the same state."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from kss.files import write_text
from kss.inputs import dump_yaml_documents
from kss.objects.snapshot import SnapshotHeader, TypicalPod
from kss.sim.fill import Fill


def write_snapshot(fill: Fill, path: Path) -> None:
    write_text(path, dump_yaml_documents(_manifests(fill)))


def _manifests(fill: Fill) -> Iterator[dict[str, Any]]:
    pods = [pod for pod in fill.pods if not fill.is_gone(pod)]
    typical = fill.scheduler.workload.fragmentation.typical
    yield SnapshotHeader.describing(len(pods), [TypicalPod(**kind._asdict(), weight=w) for kind, w in typical.items()])
    yield from (node.node.to_manifest() for node in fill.cluster)
    yield from (document.body for document in fill.scheduler.objects if document.kind != SnapshotHeader.KIND)
    for pod in pods:
        placement = fill.cluster.placement_of(pod)
        node, gpus = (placement.node, placement.gpus) if placement else ("", ())
        # An over-committed node may have had fewer devices than the pod asks for.
        held = gpus if len(gpus) == pod.gpu.devices else ()
        unpinned = pod.gpu._replace(indices=()) if placement else pod.gpu
        yield replace(pod, node_name=node, held_gpus=held, gpu=unpinned, nominated_node="").to_manifest()
