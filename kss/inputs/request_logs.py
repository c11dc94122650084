"""Logs of inference requests. They hold no pods, so they are kept whole for `kss autoscale` to read."""

from functools import partial

from kss.inputs.formats import Trace, TraceFormat
from kss.inputs.headed import note_misspelt_columns
from kss.inputs.tables import has_header
from kss.inputs.text import TextFile
from kss.objects.documents import Document, Source
from kss.objects.notes import Notes


def _format(name: str, required: tuple[str, ...], optional: tuple[str, ...]) -> TraceFormat:
    def keep(files: list[TextFile], notes: Notes) -> Trace:
        for file in files:
            note_misspelt_columns(file, required, optional, notes)
        return Trace(documents=list(map(_document, files)))

    return TraceFormat(name, partial(has_header, required=required), keep, required, optional)


def _document(file: TextFile) -> Document:
    head = {"apiVersion": "kss.io/v1alpha1", "kind": "RequestTrace"}
    return Document({**head, "metadata": {"name": file.name}, "text": file.text}, Source(file.name))


FORMATS = (
    _format("Alibaba 2026 GenAI requests", ("gmt_create", "predict_status", "exec_time_seconds"), ("groupId",)),
    _format("a request log", ("arrival_seconds",), ("service_seconds", "tenant")),
)
