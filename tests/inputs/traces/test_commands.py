import yaml

NODES = (
    "node,gpus,gpu_model,gpu_memory_gib,cpus,memory_gib,hourly_cost\nGPU_1,4,A100,40,32,256,12.5\n7,1,T4,16,8,32,1\n"
)
JOBS = """job,submit_time,duration,gpus,cpus,gpu_memory_gib,spread,priority,tenant
run_1,0,100,4,1.5,40,true,-5,vision
run-1-0,10,50,0.5,1,,false,0,speech
Run 1 0,20,50,2,1,,false,7,speech
"""


def test_manifests_have_valid_names_and_replay_as_the_trace_does(cli, tmp_path):
    (tmp_path / "nodes.csv").write_text(NODES)
    (tmp_path / "jobs.csv").write_text(JOBS)
    inputs = ["-f", tmp_path / "nodes.csv", "-f", tmp_path / "jobs.csv"]
    printed = cli("trace", "convert", *inputs)
    assert "5 pod name(s) are not valid in Kubernetes" in printed.err

    names = [(each["kind"], each["metadata"]["name"]) for each in yaml.safe_load_all(printed.out)]
    assert names == [
        *(("PriorityClass", name) for name in ("priority-minus-5", "priority-7")),
        *(("Node", name) for name in ("gpu-1", "7")),
        *(("Pod", f"run-1-{end}") for end in ("0-2", "1", "2", "3", "0", "0-3")),
    ]

    assert cli("trace", "convert", *inputs, "--out", tmp_path / "out").code == 0
    assert (tmp_path / "out/manifests.yaml").read_text() == printed.out
    flags = ["--policy", "priority", "-o", "json"]
    assert (
        cli("replay", "-f", tmp_path / "out", *flags).json["summary"] == cli("replay", *inputs, *flags).json["summary"]
    )


def test_generated_files_are_read_back(cli, tmp_path):
    assert cli("trace", "generate", "--mix", "poisson", "--nodes", 4, "--jobs", 20, "--out", tmp_path).code == 0
    summary = cli("replay", "-f", tmp_path, "--policy", "fifo", "-o", "json").json["summary"]
    assert summary["finishedJobs"] == 20


def test_the_list_has_terms_and_mixes(cli):
    listing = cli("trace", "list", "-o", "json").json
    assert {trace["name"]: trace["terms"] for trace in listing["traces"]}["alibaba-2020"] == "CC BY 4.0"
    assert [mix["name"] for mix in listing["mixes"]] == ["alibaba", "poisson"]
    assert "alibaba-2025" in cli("trace", "list").out
