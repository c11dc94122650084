import pytest

from kss.objects.documents import Document, Objects, Source
from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.sim.explain import explain
from kss.sim.world import World


def _scenario(nodes, pods, objects):
    documents = [Document(body, Source("test")) for body in objects]
    return Scenario(nodes=list(nodes), pods=list(pods), objects=Objects(documents))


@pytest.fixture
def judge():
    """The verdict on the last pod."""

    def run(nodes, pods, objects=(), **plugin_args):
        return explain(_scenario(nodes, pods, objects), Settings(plugin_args=plugin_args)).pods[-1]

    return run


@pytest.fixture
def settled():
    """A scheduler that has placed what it can."""

    def run(nodes, pods, objects=(), **settings):
        scheduler = World(_scenario(nodes, pods, objects), Settings(**settings), controllers=()).scheduler
        for pod in pods:
            scheduler.submit(pod)
        scheduler.settle()
        return scheduler

    return run
