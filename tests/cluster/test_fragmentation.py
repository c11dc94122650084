from collections import Counter

import pytest

from kss.cluster.fragmentation import Causes, Fragmentation
from kss.cluster.pod_types import PodType, typical_types
from kss.cluster.state import Cluster
from kss.objects.simon import TypicalPodsConfig
from kss.testing import make_node, make_pod


@pytest.mark.parametrize(
    ("kind", "want"),
    [
        pytest.param(PodType(4000, 200, 1, ""), Causes(), id="every piece is usable"),
        pytest.param(PodType(4000, 500, 1, ""), Causes(lacks_gpu=300), id="only the small piece is lost"),
        pytest.param(PodType(4000, 1000, 2, ""), Causes(lacks_gpu=1300), id="too few devices"),
        pytest.param(PodType(4001, 500, 1, ""), Causes(lacks_cpu=1300), id="too little CPU"),
        pytest.param(PodType(4001, 1000, 2, ""), Causes(lacks_both=1300), id="both"),
        pytest.param(PodType(4000, 0, 0, ""), Causes(wants_no_gpu=1300), id="no GPU wanted"),
        pytest.param(PodType(4001, 0, 0, ""), Causes(wants_no_gpu_lacks_cpu=1300), id="no GPU wanted, no CPU left"),
        pytest.param(PodType(4000, 200, 1, "A10|T40"), Causes(wrong_model=1300), id="other models"),
    ],
)
def test_causes_on_a_node_with_4_cores_and_300_and_1000_milli_free(kind, want):
    cluster = Cluster([make_node(cpu=5, gpus=2, gpu_model="T4")])
    cluster.place(make_pod(cpu=1, gpus=0.7), "node")
    measure = Fragmentation({kind: 1.0})
    assert measure.causes(cluster) == want
    assert measure.of(cluster.node("node")) == sum(want)


CPU_ONLY, SHARE, DOUBLE = PodType(1000, 0, 0, ""), PodType(1000, 500, 1, ""), PodType(1000, 1000, 2, "")
COUNTS = Counter({CPU_ONLY: 66, SHARE: 30, DOUBLE: 4})


@pytest.mark.parametrize(
    ("config", "want"),
    [
        pytest.param(None, {CPU_ONLY: 66 / 96, SHARE: 30 / 96}, id="the paper stops at 95%"),
        pytest.param({}, {SHARE: 30 / 34, DOUBLE: 4 / 34}, id="simon takes ten types at once and no CPU pods"),
        pytest.param({"podIncreaseStep": 1, "gpuResWeight": 10}, {DOUBLE: 1}, id="whole devices can weigh more"),
    ],
)
def test_typical_types(config, want):
    config = None if config is None else TypicalPodsConfig.model_validate(config)
    assert typical_types(COUNTS, config) == pytest.approx(want)
