import gzip
import io
import json
import sys

import pytest

from kss.errors import InputError
from kss.inputs import load
from kss.inputs.text import read_text

TEXT = "name: café\nsize: 1\n"


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(TEXT.encode("utf-8-sig"), id="byte order mark"),
        pytest.param(TEXT.replace("\n", "\r\n").encode("utf-16"), id="PowerShell"),
        pytest.param(("\ufeff" + TEXT).encode("utf-16-be"), id="big-endian UTF-16"),
        pytest.param(TEXT.encode("utf-32"), id="UTF-32"),
        pytest.param(TEXT.encode("cp1252"), id="Windows code page"),
        pytest.param(TEXT.replace("\n", "\r").encode(), id="CR alone"),
        pytest.param(gzip.compress(TEXT.encode("utf-16")), id="gzip"),
        pytest.param(b"".join(line.encode("utf-8-sig") for line in TEXT.splitlines(True)), id="joined files"),
    ],
)
def test_any_encoding_gives_the_same_text(data, tmp_path, monkeypatch):
    (tmp_path / "f").write_bytes(data)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert read_text(tmp_path / "f").text == read_text("-").text == TEXT


@pytest.mark.parametrize(
    ("data", "message"),
    [
        pytest.param(b"x" * 1001, "1,001 bytes .* KSS_MAX_FILE_BYTES", id="too large"),
        pytest.param(gzip.compress(b"x" * 1001), "decompressed: more than 1,000 bytes", id="too large unpacked"),
        pytest.param(gzip.compress(b"x" * 100)[:-9], "cut short", id="truncated gzip"),
        pytest.param(TEXT.encode("utf-16-be"), "without its byte order mark", id="UTF-16 without a mark"),
        pytest.param(b"PK\x03\x04", "save the sheet as CSV", id="workbook"),
        pytest.param(b"\x7fELF\0\0", "not a text file", id="program"),
    ],
)
def test_what_cannot_be_read_says_why(data, message, tmp_path, monkeypatch):
    monkeypatch.setenv("KSS_MAX_FILE_BYTES", "1000")
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_text(tmp_path / "f")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    ["é", "a,b\n1,é\n", "€ 5,,,\n" + "1,2\n" * 50, '{"a":["—“x”"]}', pytest.param("x" * 100_000 + "ß", id="long")],
)
def test_the_look_of_a_text_does_not_sway_its_encoding(text, encoding, tmp_path):
    (tmp_path / "f").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "f").text == text


def test_a_comment_in_another_code_page_does_no_harm(tmp_path):
    (tmp_path / "f").write_bytes("# 。ノード\nsize: 1\n".encode("shift_jis"))
    assert read_text(tmp_path / "f").text.endswith("\nsize: 1\n")


def test_a_missing_file_suggests_its_neighbour(tmp_path):
    (tmp_path / "cluster.yaml").touch()
    with pytest.raises(InputError, match=r"Did you mean 'cluster\.yaml'"):
        read_text(tmp_path / "cluster.yml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Name:    gpu-1\nRoles:   <none>\nLabels:  a=b\n         c=d\n", "`kubectl describe`"),
        ('{\n  // why\n  "apiVersion": "v1", "kind": "Node"}', "Remove the comment"),
        ("kind: Secret\nstringData:\n  password: hunter2: x\n", "f:3: not valid YAML"),
        ("kind: Secret\nstringData:\n  password: *hunter2\n", "f:3: an alias"),
        ("kind: Secret\n---\nhunter2\n", "found text"),
    ],
)
def test_a_file_of_another_sort_is_named_and_never_quoted(text, words, tmp_path):
    (tmp_path / "f").write_text(text)
    with pytest.raises(InputError, match=words) as caught:
        load(tmp_path / "f")
    assert "hunter2" not in str(caught.value)


def test_a_scheduler_configuration_in_a_config_map_draws_the_warning(cli, tmp_path):
    config = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration"
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "packer"}, "data": {"a.yaml": config}}
    (tmp_path / "map.json").write_text(json.dumps(config_map))
    (tmp_path / "nodes.csv").write_text("node,gpus\na,1")
    assert "a.yaml in ConfigMap packer" in cli("apply", "-f", tmp_path).err
