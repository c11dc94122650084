import pytest

from kss import InputError, Settings
from kss.inputs import dump_yaml
from kss.objects.notes import Notes
from kss.policy.resolution import load_policy, presets
from kss.testing import make_node, make_pod

HEADER = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text, notes=None):
        (tmp_path / "s.yaml").write_text(text if text.startswith("apiVersion") else HEADER + text)
        return load_policy(Settings(config="s.yaml"), Notes() if notes is None else notes)

    return read


def with_plugins(text):
    return f"profiles: [{{plugins: {text}}}]"


def test_default_weights_are_kube_schedulers(load):
    weights = load("").profiles[0].plugins["score"]
    assert {name: weight for name, weight in weights.items() if weight != 1} == {
        "TaintToleration": 3,
        "NodeAffinity": 2,
        "PodTopologySpread": 2,
        "InterPodAffinity": 2,
        "DynamicResources": 2,
    }


@pytest.mark.parametrize("point", ["multiPoint", "score"])
def test_listing_a_default_again_resets_its_weight(load, point):
    policy = load(with_plugins(f"{{{point}: {{enabled: [{{name: TaintToleration}}]}}}}"))
    assert policy.profiles[0].plugins["score"]["TaintToleration"] == 1


def test_a_listed_default_moves_first_and_a_new_plugin_goes_last(load):
    policy = load(with_plugins("{filter: {enabled: [{name: Open-Gpu-Share}, {name: NodePorts}]}}"))
    first, second, *_, last = policy.profiles[0].plugins["filter"]
    assert (first, second, last) == ("NodePorts", "NodeUnschedulable", "Open-Gpu-Share")


def test_star_disables_all_but_what_is_enabled(load):
    policy = load(with_plugins("{score: {disabled: [{name: '*'}], enabled: [{name: FGDScore, weight: 7}]}}"))
    assert (policy.profiles[0].plugins["score"], policy.profiles[0].plugins["preScore"]) == ({"FGDScore": 7}, {})


def test_old_names_are_understood(load):
    notes, header = Notes(), HEADER.replace("/v1", "/v1beta1")
    sets = "{score: {enabled: null, disabled: [{name: NodeResourcesLeastAllocated}, {name: NodePreferAvoidPods}]}}"
    plugins = load(header + with_plugins(sets), notes).profiles[0].plugins
    assert ("NodeResourcesFit" in plugins["score"], "NodeResourcesFit" in plugins["filter"]) == (False, True)
    assert not notes


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        (
            with_plugins("{score: {enabled: [{name: FGDScore}, {name: BestFitScor}]}}"),
            r"s.yaml:1: profiles\[0\].plugins.score.enabled\[1\]: unknown plugin .* Did you mean 'BestFitScore'",
        ),
        (with_plugins("{filter: {enabled: [{name: FGDScore}]}}"), "Enable it under: score, selectDevices"),
        (with_plugins("{scores: {}}"), "plugins.scores: unknown field. Did you mean 'score'"),
        (with_plugins("{queueSort: {enabled: [{name: OldestFirst}]}}"), "exactly one queue sort plugin"),
        (with_plugins("{bind: {disabled: [{name: '*'}]}}"), "needs a bind plugin"),
        (with_plugins("{score: {enabled: [{name: SelectorSpread}]}}"), "no longer has .* Use PodTopologySpread"),
        (
            "profiles: [{pluginConfig: [{name: DotProductScore, args: {normMethod: most}}]}]",
            r"pluginConfig\[0\].args.normMethod: 'most': it should be 'max', 'node' or 'pod'",
        ),
        ("profiles: [{pluginConfig: [{name: BestFitScore, args: {maxCpuMili: 1}}]}]", "Did you mean 'maxCpuMilli'"),
        ("profiles: [{}, {}]", "same schedulerName"),
        ("percentageOfNodesToScore: 101", "percentageOfNodesToScore: 101: it should be less than or equal to 100"),
        ("apiVersion: v1\nkind: Pod", "found Pod where one KubeSchedulerConfiguration is needed"),
    ],
)
def test_errors(load, text, pattern):
    with pytest.raises(InputError, match=pattern):
        load(text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (with_plugins("{score: {disabled: [{name: ImageLocalty}]}}"), "Did you mean 'ImageLocality'"),
        ("profiles: [{pluginConfig: [{name: NodeResourceFit}]}]", "Did you mean 'NodeResourcesFit'"),
        ("extenders: [{urlPrefix: x}]", "extenders are not emulated"),
    ],
)
def test_what_has_no_effect_draws_a_note(load, text, words):
    load(text, notes := Notes())
    assert [words in note.message for note in notes] == [True]


@pytest.mark.parametrize("preset", presets())
def test_the_effective_configuration_resolves_to_itself(load, preset):
    effective = load_policy(Settings(policy=preset), notes := Notes()).effective_config()
    assert load(dump_yaml(effective), notes).effective_config() == effective
    assert not notes


def test_pods_go_by_scheduler_name(start, where):
    packing = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": "MostAllocated"}}}
    profiles = [{"schedulerName": "packer", "pluginConfig": [packing]}, {"schedulerName": "default-scheduler"}]
    pods = [
        make_pod("old", cpu=8, memory="32Gi", node_name="b"),
        make_pod("packed", scheduler_name="packer"),
        make_pod("spread"),
    ]
    scheduler = start([make_node("a"), make_node("b")], pods, profiles=profiles)
    assert where(scheduler) == {"old": "b", "packed": "b", "spread": "a"}


def test_a_v1_file_that_disables_a_retired_scorer_disables_nothing(load):
    policy = load(with_plugins("{score: {disabled: [{name: NodeResourcesLeastAllocated}]}}"))
    assert "NodeResourcesFit" in policy.profiles[0].plugins["score"]


def test_a_configuration_is_found_inside_a_config_map(load):
    data = {"notes.txt": "unrelated", "config.yaml": HEADER + "profiles: [{schedulerName: packer}]"}
    assert load(dump_yaml({"apiVersion": "v1", "kind": "ConfigMap", "data": data})).profiles[0].name == "packer"


def test_a_resource_that_an_extender_counts_is_ignored(load):
    managed = "[{name: a.io/memory, ignoredByScheduler: true}, {name: a.io/cards}]"
    args = load(f"extenders: [{{managedResources: {managed}}}]").profiles[0].args["NodeResourcesFit"]
    assert args.ignored_resources == ("a.io/memory",)


@pytest.mark.parametrize(
    ("name", "advice"),
    [("CapacityScheduling", "is not emulated"), ("LoadAwareScheduling", "lists"), ("NodeResourcesFitPlus", "lists")],
)
def test_another_plugin_is_not_taken_for_a_slip(load, name, advice):
    with pytest.raises(InputError, match=advice):
        load(with_plugins(f"{{multiPoint: {{enabled: [{{name: {name}}}]}}}}"))
