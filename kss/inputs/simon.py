"""The files that a simon Config points to."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from kss.inputs.documents import parse_documents
from kss.inputs.formats import Trace
from kss.inputs.helm import render_chart
from kss.inputs.sources import Reader
from kss.objects.documents import Document, Source
from kss.objects.notes import Notes
from kss.objects.simon import App, SimonConfig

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
    return parse_documents(render_chart(app.name, path), notes) if app.chart else Reader(notes).read([path])
