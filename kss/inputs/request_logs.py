"""Logs of inference requests. They hold no pods, so they are kept whole for `kss autoscale` to read."""

from functools import partial

from kss.inputs.formats import Trace, TraceFormat
from kss.inputs.tables import has_header
from kss.inputs.text import TextFile
from kss.objects.documents import Document, Source
from kss.objects.notes import Notes


def _keep(files: list[TextFile], _notes: Notes) -> Trace:
    head = {"apiVersion": "kss.io/v1alpha1", "kind": "RequestTrace"}
    return Trace(
        documents=[
            Document({**head, "metadata": {"name": file.name}, "text": file.text}, Source(file.name)) for file in files
        ]
    )


FORMATS = tuple(
    TraceFormat(name, partial(has_header, required=columns), _keep, columns)
    for name, columns in (
        ("Alibaba 2026 GenAI requests", ("gmt_create", "predict_status", "exec_time_seconds")),
        ("a request log", ("arrival_seconds",)),
    )
)
