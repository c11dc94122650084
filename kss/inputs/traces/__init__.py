"""Traces: their readers, a catalogue of public ones, and a generator of synthetic ones."""

from kss.inputs.formats import TraceFormat
from kss.inputs.traces import alibaba2020, alibaba2025, alibaba2026, plain

FORMATS: tuple[TraceFormat, ...] = (
    plain.JOBS,
    plain.NODES,
    alibaba2025.INSTANCES,
    alibaba2026.NODES,
    alibaba2026.JOBS,
    alibaba2020.TABLES,
)
