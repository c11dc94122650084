"""A small output of every format, from the real commands."""

import io
import json
import shutil
from contextlib import chdir, redirect_stdout
from pathlib import Path

import kss
from kss.cli.main import main
from kss.inputs.yaml_text import parse_yaml
from kss.live.client.kinds import NODE, POD
from kss.live.clusters.local import local_control_plane

HERE = Path(__file__).parent
SAVED = HERE / "saved"

# A result's name is that of its schema, and may go on after a dot.
COMMANDS = {
    "apply": "apply -f inputs/cluster.yaml --out apply",
    "apply.what-if": "apply -f inputs/cluster.yaml --policy fgd --load 3.1 --deschedule fragOnePod --inflate 2",
    "diff": "diff -f inputs/cluster.yaml -f inputs/admission.yaml --change inputs/pod.yaml --drain a",
    "explain": "explain -f inputs/cluster.yaml",
    "replay": "replay -f inputs/cluster.yaml -f inputs/outage.yaml --decisions decisions.jsonl --detail * --out replay",
    "compare.fill": "compare -f inputs/cluster.yaml --policy fgd --policy best-fit --mode fill",
    "compare.replay": "compare -f inputs/cluster.yaml --policy fifo --policy priority",
    "compare.scenarios": "compare -f inputs/service.yaml --scenario size=*",
    "plan": "plan -f inputs/cluster.yaml --fit inputs/pod.yaml --new-node inputs/node.yaml --lose zone",
    "autoscale": "autoscale -f inputs/service.yaml",
    "autoscale.llm": "autoscale -f inputs/llm.yaml",
    "calibrate": "calibrate -f inputs/measurements.csv --name chat --out calibrate",
    "apply.queued": "apply -f inputs/queued.yaml --out queued",
    "replay.queued": "replay -f inputs/queued.yaml",
    "topology": "topology -f inputs/cluster.yaml a",
    "plugins": "plugins",
    "trace-list": "trace list",
}
NEEDS_CONTROL_PLANE = {"validate": "validate -f inputs/cluster.yaml --cluster local"}


def write_samples(folder, commands=COMMANDS):
    shutil.copytree(HERE / "inputs", folder / "inputs")
    (folder / "results").mkdir()
    with chdir(folder):
        for name, command in commands.items():
            with redirect_stdout(io.StringIO()) as printed:
                assert main([*command.split(), "-o", "json"]) == 0, command
            Path("results", f"{name}.json").write_text(json.dumps(json.loads(printed.getvalue())) + "\n")
        swept = kss.sweep("inputs/sweep.yaml", out="sweep", workers=1)
        Path("results/sweep.json").write_text(swept.model_dump_json() + "\n")


def write_recording(folder):
    """Record a real control plane that has a node with a running pod."""
    node, _, _, pod, *_ = parse_yaml((HERE / "inputs/cluster.yaml").read_text("utf-8"), "cluster.yaml").values
    with local_control_plane("kind-sample") as plane:
        client = plane.start_api()
        client.create(NODE, node)
        client.create(POD, pod | {"metadata": pod["metadata"] | {"namespace": "default"}})
        kss.record(plane.context, folder / "recording", kubeconfig=plane.kubeconfig, duration=0)


def results_in(folder):
    """Each result, with the name of its format."""
    return [(path.name.partition(".")[0], path) for path in sorted((folder / "results").iterdir())]


def records_in(folder):
    return [json.loads(line) for line in (folder / "decisions.jsonl").read_text().splitlines()]
