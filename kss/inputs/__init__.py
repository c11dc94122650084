"""Files to objects: YAML, JSON and traces in, a scenario out."""

from kss.inputs.documents import read_documents
from kss.inputs.loading import load
from kss.inputs.yaml_writer import dump_yaml, dump_yaml_documents

__all__ = ["dump_yaml", "dump_yaml_documents", "load", "read_documents"]
