import itertools
import math
import statistics
from collections import Counter

import pytest

from kss.errors import InputError
from kss.inputs.traces.generate import generate_trace

MIX = """\
schemaVersion: 1
nodes: 5
jobs: 8000
load: 0.5
meanDuration: 100
nodeTypes:
  - {weight: 2, gpus: 8, gpuModel: Big One, cpus: 8, memoryGib: 8}
  - {weight: 1, gpus: 2, cpus: 8, memoryGib: 8}
jobTypes:
  - {weight: 3, gpus: 1}
  - {weight: 1, gpus: 4}
"""


@pytest.fixture
def mix(tmp_path):
    def write(text):
        (tmp_path / "mix.yaml").write_text(text)
        return tmp_path / "mix.yaml"

    return write


def test_arrivals_are_poisson_at_the_load_asked_for(mix):
    scenario = generate_trace(mix(MIX)).scenario()
    assert [node.name for node in scenario.nodes] == ["big-one-1", "big-one-2", "big-one-3", "node-1", "node-2"]
    # A job asks for 1.75 GPUs x 100 s on average, and half of 28 GPUs serve that in 12.5 s.
    gaps = [later.submit_time - earlier.submit_time for earlier, later in itertools.pairwise(scenario.pods)]
    durations = [pod.duration for pod in scenario.pods]
    for sample, mean in ((gaps, 12.5), (durations, 100)):
        assert statistics.fmean(sample) == pytest.approx(mean, rel=0.05)
        assert statistics.median(sample) == pytest.approx(mean * math.log(2), rel=0.05)
    assert Counter(pod.gpu.devices for pod in scenario.pods)[4] == pytest.approx(2000, rel=0.06)


def test_log_normal_durations_keep_their_mean(mix):
    durations = [pod.duration for pod in generate_trace(mix(MIX + "durationSigma: 1")).scenario().pods]
    assert statistics.fmean(durations) == pytest.approx(100, rel=0.05)
    assert statistics.stdev(map(math.log, durations)) == pytest.approx(1, rel=0.05)


def test_the_alibaba_mix_resembles_the_published_counts():
    scenario = generate_trace("alibaba", nodes=1213, jobs=8152).scenario()
    assert sum(node.gpu.devices for node in scenario.nodes) == pytest.approx(6212, rel=0.02)
    assert sum(pod.gpu_milli for pod in scenario.pods) == pytest.approx(6_086_800, rel=0.04)
    assert sum(pod.gpu.is_share for pod in scenario.pods) == pytest.approx(3078, rel=0.05)
    assert len({pod.spec for pod in scenario.pods}) < 30


def test_the_seed_decides_the_bytes():
    first, again, other = (generate_trace("poisson", seed=seed).jobs_csv.text for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mix": "poison"}, "Did you mean 'poisson'"),
        ({"jobs": 0}, "--jobs: 0 will not do"),
        ({"load": math.nan}, "--load: nan will not do"),
        ({"jobs": 2_000_000_000}, "KSS_MAX_PODS"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        generate_trace(**arguments)


def test_a_bad_mix_names_the_field(mix):
    with pytest.raises(InputError, match=r"jobTypes\[1\].gpus: 1.5: write a share"):
        generate_trace(mix(MIX.replace("gpus: 4}", "gpus: 1.5}")))


@pytest.mark.parametrize(
    ("text", "message"),
    [(f"jobs: 1\n{MIX}", "the key 'jobs' is repeated"), (f"{MIX}---\n{MIX}", "has 2"), ("poisson", "'key: value'")],
    ids=["repeated key", "two documents", "text"],
)
def test_a_mix_is_one_mapping(mix, text, message):
    with pytest.raises(InputError, match=message):
        generate_trace(mix(text))


def test_a_quoted_version_is_told_to_lose_its_quotes(mix):
    with pytest.raises(InputError, match=r"schemaVersion: found '1' .* Remove the quotes"):
        generate_trace(mix(MIX.replace("schemaVersion: 1", "schemaVersion: '1'")))


def test_empty_documents_around_a_mix_do_no_harm(mix):
    assert generate_trace(mix(f"---\n---\n{MIX}---\n"), jobs=3).jobs == 3
