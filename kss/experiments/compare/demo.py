"""`kss demo` as a function."""

from pathlib import Path

from kss.experiments.compare.result import Comparison
from kss.experiments.compare.run import GPU_POLICIES, compare
from kss.inputs.traces.generate import generate_trace
from kss.policy.settings import Settings
from kss.sim.given import Progress

_PAPERS_LOAD = 1.3


def demo(seed: int = 0, *, out: str | Path | None = None, progress: Progress | None = None) -> Comparison:
    """Fill the built-in synthetic cluster under each GPU policy and under kube-scheduler's own profile."""
    scenario = generate_trace("alibaba", seed=seed).scenario()
    policies = (*GPU_POLICIES, "default")
    result = compare(scenario, Settings(seed=seed), policies=policies, load=_PAPERS_LOAD, out=out, progress=progress)
    return result.model_copy(update={"synthetic": True})
