import kss
from kss.objects.documents import Document, Source
from kss.testing import make_node, make_pod


def test_a_static_pod_ends_with_its_node_and_comes_back_with_it():
    owner = {"apiVersion": "v1", "kind": "Node", "name": "a", "uid": "1", "controller": True}
    static = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "proxy", "ownerReferences": [owner]},
        "spec": {"nodeName": "a", "containers": [{"name": "main", "image": "app"}]},
    }
    failure = {
        "apiVersion": "kss.io/v1alpha2",
        "kind": "NodeEvent",
        "metadata": {"name": "outage"},
        "spec": {"at": "10s", "action": "fail", "nodes": ["a"], "duration": "20s"},
    }
    job = make_pod("job", annotations={"kss.io/submit-time": "15", "kss.io/duration": "1m"})
    documents = [Document(body, Source("test")) for body in (static, failure)]
    result = kss.replay([make_node("a"), make_node("b"), job, *documents])
    stays = [(pod.node, pod.started, pod.finished) for pod in result.pods if pod.name == "proxy"]
    assert stays == [("a", 0, 10), ("a", 30, None)]
    assert (result.summary.jobs, result.summary.evictions) == (1, 0)
