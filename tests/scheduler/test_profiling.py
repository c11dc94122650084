import kss
from kss.framework import ScorePlugin
from kss.policy.profiling import profiling
from kss.testing import make_node, make_pod


class Unsigned(ScorePlugin):
    def score(self, state, pod, node):
        return node.free_cpu // 1000


class Signed(Unsigned):
    score = Unsigned.score

    def score_signature(self, pod):
        return ()


def run(plugin):
    scenario = kss.Scenario([make_node(name) for name in "abc"], [make_pod(f"pod-{index}") for index in range(4)])
    return kss.apply(scenario, kss.Settings(policy=plugin.name, plugins=[plugin]))


def test_it_counts_what_the_cache_spares_and_changes_no_decision():
    with profiling() as profiler:
        results = [run(Unsigned), run(Signed)]
    unsigned, signed = (profiler.costs[name, "score"] for name in ("Unsigned", "Signed"))
    assert (unsigned.asked, unsigned.recalled) == (12, 0)
    # All three nodes for the first pod; for each later one, only the node that took the last.
    assert (signed.asked, signed.recalled) == (6, 6)
    assert results == [run(Unsigned), run(Signed)]
    assert signed.calls == 6
