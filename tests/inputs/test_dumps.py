"""A slimmed dump means what the whole one does."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kss.errors import InputError
from kss.inputs.documents import parse_documents
from kss.inputs.dumps import slim_json, slim_pod, slim_yaml
from kss.inputs.manifests import _without_token_volume
from kss.inputs.text import TextFile
from kss.objects.notes import Notes

POD = """\
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      script: |
        managedFields:

        env: kept
    labels:
      env: prod
      hostname: kept
    managedFields:
    - apiVersion: v1
      fieldsV1:
        f:spec: {}
    name: NAME
    resourceVersion: "7"
    uid: NAME
  spec:
    containers:
    - args:
      - |
        first

        second
      env:
      - name: A
        value: NAME
      image: app
      name: main
      resources:
        requests:
          cpu: "2"
      volumeMounts:
      - name: kube-api-access-NAME
    dnsPolicy: ClusterFirst
    nodeSelector:
      env: prod
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data
    - name: kube-api-access-NAME
      projected:
        defaultMode: 420
  status:
    conditions:
    - status: "True"
      type: Ready
    phase: Running
"""
DUMP = "apiVersion: v1\nitems:\n" + "".join(POD.replace("NAME", name) for name in "abc") + "kind: List\n"


def meaning(text, slim):
    try:
        documents = parse_documents(TextFile("f", text), notes := Notes(), slim=slim)
    except InputError as error:
        return str(error)
    for body in (each.body for each in documents if each.kind == "Pod" and each.metadata.get("uid")):
        slim_pod(body)
        if isinstance(body.get("spec"), dict):
            body["spec"] = _without_token_volume(body["spec"])
    return documents, list(notes)


def test_unread_parts_go_and_repeated_ones_are_shared():
    assert not re.search(
        "fieldsV1|value:|dnsPolicy|projected|Ready", slim_yaml(DUMP).rpartition("- apiVersion: v1\n  k")[0]
    )
    first, second, _ = parse_documents(TextFile("f", DUMP), Notes(), slim=True)
    assert first.body["spec"]["containers"] is second.body["spec"]["containers"]
    assert (first.metadata["labels"], second.source.line) == ({"env": "prod", "hostname": "kept"}, 3 + POD.count("\n"))


@pytest.mark.parametrize("indent", [None, 4])
def test_json_means_the_same(indent):
    items = [
        each.body | {"metadata": each.metadata | {"managedFields": [{"a": ["]"]}]}} for each in meaning(DUMP, False)[0]
    ]
    text = "\n".join(json.dumps(item, indent=indent) for item in items)
    assert meaning(text, slim=True) == meaning(text, slim=False)


def as_json_list(text):
    items = [each.body for each in parse_documents(TextFile("f", text), Notes())]
    return json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}, indent=4, sort_keys=True)


def test_a_json_list_loses_only_what_is_never_read():
    text = as_json_list(DUMP)
    assert meaning(text, slim=True) == meaning(text, slim=False)
    assert len(slim_json(text)) < len(text)
    assert slim_json(text).count("\n") == text.count("\n")


@given(line=st.integers(1, 200), indent=st.sampled_from([0, 16, 24]), edit=st.sampled_from(["", "]", "},", '"a": 1,']))
def test_an_edited_json_list_that_can_be_read_means_the_same(line, indent, edit):
    lines = as_json_list(DUMP).split("\n")
    text = "\n".join([*lines[:line], " " * indent + edit, *lines[line:]])
    whole = meaning(text, slim=False)
    assert isinstance(whole, str) or meaning(text, slim=True)[0] == whole[0]


@given(
    line=st.integers(2, DUMP.count("\n")),
    indent=st.sampled_from([0, 2, 4, 6, 8]),
    edit=st.sampled_from(["", "# why", "name: again", "x: &a 1", "x: [", "---"]),
)
def test_an_edited_dump_that_can_be_read_means_the_same(line, indent, edit):
    lines = DUMP.split("\n")
    text = "\n".join([*lines[:line], " " * indent + edit, *lines[line:]])
    whole, slim = meaning(text, slim=False), meaning(text, slim=True)
    # A mistake inside a part that is never read may go unnoticed.
    assert isinstance(whole, str) or slim[0] == whole[0]
    assert not isinstance(slim, str) or slim == whole


def test_a_real_dump_means_the_same(shared):
    for path in (shared / "cases" / "dumps").glob("*.yaml"):
        assert meaning(path.read_text(), slim=True) == meaning(path.read_text(), slim=False)
        assert meaning(text := as_json_list(path.read_text()), slim=True) == meaning(text, slim=False)


def test_json_may_nest_up_to_the_limit(monkeypatch):
    monkeypatch.setenv("KSS_MAX_NESTING", "3")
    assert meaning('{"a": [{"b": 1}]}', slim=True)[0][0].body == {"a": [{"b": 1}]}
    assert "KSS_MAX_NESTING" in meaning('{"a": [{"b": []}]}', slim=True)
