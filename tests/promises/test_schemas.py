import json
from functools import cache
from typing import get_args

import pytest
from jsonschema import Draft202012Validator

from kss.data import data_folder
from kss.inputs.yaml_text import parse_yaml
from kss.schemas import FORMATS, Manifest, json_schema
from tests.promises.samples import HERE, SAVED, records_in, results_in, write_samples


def closed(schema):
    """A result may gain keys, so its schema allows others. Today's output must have none that it does not name."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    return inner | {"additionalProperties": False} if "properties" in schema and "type" in schema else inner


@cache
def validator(name):
    return Draft202012Validator(closed(json_schema(name)))


def documents_in(path):
    return [value for value in parse_yaml(path.read_text("utf-8"), str(path)).values if value]


@pytest.fixture(scope="module")
def today(tmp_path_factory):
    write_samples(folder := tmp_path_factory.mktemp("samples"))
    return folder


def test_the_command_lists_the_formats_and_prints_sound_schemas(cli):
    names = [line.split()[0] for line in cli("schema").out.splitlines()]
    assert names == list(FORMATS)
    for name in ("apply", "decision-record", "manifest", "sweep-file"):
        Draft202012Validator.check_schema(cli("schema", name).json)
    assert "Did you mean 'apply'?" in cli("schema", "aply").err


def test_real_outputs_validate(today):
    for folder in (today, *SAVED.iterdir()):
        for name, path in results_in(folder):
            validator(name).validate(json.loads(path.read_text()))
        for record in records_in(folder):
            validator("decision-record").validate(record)
        validator("manifest").validate(documents_in(folder / "apply/snapshot.yaml")[0])
    assert {record["type"] for record in records_in(today)} == {
        "run",
        "bind",
        "wait",
        "evict",
        "finish",
        "node",
        "pass",
    }


def test_the_files_that_we_ship_validate():
    root = data_folder()
    files = {
        "manifest": [*root.glob("manifests/examples/**/*.yaml"), *HERE.glob("inputs/*.yaml")],
        "sweep-file": [*root.glob("manifests/sweeps/*.yaml"), HERE / "inputs/sweep.yaml"],
        "trace-mix": [*root.glob("traces/mixes/*.yaml"), HERE / "inputs/mix.yaml"],
    }
    kinds = {"Snapshot"}
    for name, paths in files.items():
        for document in (document for path in paths for document in documents_in(path)):
            validator(name).validate(json.loads(json.dumps(document)))
            if document.get("apiVersion", "").startswith("kss.io/"):
                kinds.add(document["kind"])
    assert kinds == {kind.KIND for kind in get_args(Manifest)}


def own(kind, **spec):
    return {"apiVersion": "kss.io/v1alpha1", "kind": kind, "metadata": {"name": "x"}, "spec": spec}


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("manifest", own("Simulation", duraton="1h"), "'duraton' was unexpected"),
        ("manifest", own("Simulation", duration=0), "0 is not valid"),
        ("manifest", own("NodeEvent", at="1h", action="explode"), "'explode' is not one of"),
        ("manifest", own("Trafic"), "'Trafic' is not one of"),
        ("sweep-file", {"polices": ["fgd"]}, "'polices' was unexpected"),
        ("sweep-file", {"loads": -1}, "-1 is not valid"),
        ("plugins", {"schemaVersion": 1, "plugins": []}, "'presets' is a required property"),
        ("plugins", {"schemaVersion": 2, "plugins": [], "presets": []}, "1 was expected"),
        ("decision-record", {"schemaVersion": 1, "type": "bind", "time": 0}, "is not valid"),
    ],
)
def test_a_mistake_does_not_validate(name, value, complaint):
    (error,) = Draft202012Validator(json_schema(name)).iter_errors(value)
    assert complaint in error.message
