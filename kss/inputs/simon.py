"""simon's inputs: the files that a Config points to, and its timed annotations."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from kss.inputs.documents import parse_documents
from kss.inputs.formats import Trace
from kss.inputs.sources import Reader
from kss.objects.documents import Document, Source
from kss.objects.keys import CREATION_TIME, DELETION_TIME, read_key
from kss.objects.notes import Notes
from kss.objects.pod import Pod
from kss.objects.simon import App, SimonConfig
from kss.objects.times import parse_timestamp

ClusterReader = Callable[[Path, Notes], list[Document]]
"""Copies the objects of the cluster that a kubeconfig file names."""


def is_config(document: Document) -> bool:
    return (document.group, document.kind) == (SimonConfig.API_GROUP, SimonConfig.KIND)


def cluster_sources(
    config: SimonConfig, source: Source, read_cluster: ClusterReader | None, notes: Notes
) -> list[Path | Document]:
    """Where the cluster is. With none named, other `-f` files give the nodes and pods."""
    cluster, where = config.spec.cluster, source.at("spec", "cluster")
    if cluster.custom_config and cluster.kube_config:
        raise where.error("it has both customConfig and kubeConfig. Keep one.")
    if cluster.custom_config:
        return [locate(cluster.custom_config, where.at("customConfig"))]
    if not cluster.kube_config:
        return []
    if read_cluster is None:
        raise where.at("kubeConfig").error(
            "this command does not connect to a cluster. Save it with `kubectl get "
            "nodes,pods,pdb,priorityclasses -A -o yaml > cluster/dump.yaml`, and write `customConfig: cluster`."
        )
    return [*read_cluster(locate(cluster.kube_config, where.at("kubeConfig")), notes)]


def locate(path: str, source: Source) -> Path:
    """simon's paths are relative to the working directory. The Config's own folder is tried next."""
    folder = Path(source.file).parent
    for candidate in (Path(path), folder / path):
        if os.path.exists(candidate):  # noqa: PTH110 (never raises)
            return candidate
    raise source.error(f"{path!r} is neither in the working directory nor in {folder.absolute()}. Correct the path.")


def read_app(app: App, source: Source, notes: Notes) -> Sequence[Document | Trace]:
    path = locate(app.path, source.at("path"))
    if not app.chart:
        return Reader(notes).read([path])
    from kss.inputs.helm import render_chart

    return parse_documents(render_chart(app.name, path), notes)


def with_times(pods: list[Pod]) -> list[Pod]:
    """Turn creation and deletion times into submit times, counted from the earliest, and durations."""
    moments = {
        pod: [
            read_key(pod.annotations, key, parse_timestamp, Source(f"pod {pod.key}"))
            for key in (CREATION_TIME, DELETION_TIME)
        ]
        for pod in pods
        if CREATION_TIME in pod.annotations or DELETION_TIME in pod.annotations
    }
    if not moments:
        return pods
    start = min(moment for pair in moments.values() for moment in pair if moment is not None)

    def timed(pod: Pod) -> Pod:
        created, deleted = moments[pod]
        created = start if created is None else created
        duration = None if deleted is None else max(deleted - created, 0.0)
        return replace(
            pod,
            submit_time=created - start if pod.submit_time is None else pod.submit_time,
            duration=duration if pod.duration is None else pod.duration,
        )

    return [timed(pod) if pod in moments else pod for pod in pods]
