"""A Kubernetes-faithful scheduler emulator for GPU clusters. Each command is a function here."""

from typing import TYPE_CHECKING

from kss.errors import InputError, KssError, PluginError
from kss.lazy import exported_lazily
from kss.version import __version__

if TYPE_CHECKING:
    from kss.examples import init
    from kss.experiments.compare.demo import demo
    from kss.experiments.compare.result import FillComparison, ReplayComparison
    from kss.experiments.compare.run import compare
    from kss.experiments.sweep.result import SweepResult
    from kss.experiments.sweep.run import sweep
    from kss.experiments.sweep.spec import SweepSpec
    from kss.inputs import load
    from kss.inputs.traces.fetch import fetch_trace
    from kss.inputs.traces.generate import generate_trace
    from kss.live.results import ValidateResult
    from kss.live.targets import Target
    from kss.live.validate import validate
    from kss.objects.scenario import Scenario
    from kss.report.comparison.output import report_comparison
    from kss.scheduler.settings import Settings
    from kss.serving.autoscaled_replay import replay
    from kss.serving.results import AutoscaleResult
    from kss.serving.run import autoscale
    from kss.sim.apply import apply
    from kss.sim.apply_result import ApplyResult
    from kss.sim.catalogue import PluginsResult, plugins
    from kss.sim.decisions.recorder import Decisions
    from kss.sim.explain import ExplainResult, explain
    from kss.sim.plan.result import PlanResult
    from kss.sim.plan.run import plan
    from kss.sim.replay.pace import Pace
    from kss.sim.replay.result import ReplayResult
    from kss.sim.topology import TopologyResult, topology
    from kss.sim.what_if.options import WhatIf
else:
    __getattr__ = exported_lazily(
        __name__,
        {
            "kss.examples": ["init"],
            "kss.experiments.compare.demo": ["demo"],
            "kss.experiments.compare.result": ["FillComparison", "ReplayComparison"],
            "kss.experiments.compare.run": ["compare"],
            "kss.experiments.sweep.result": ["SweepResult"],
            "kss.experiments.sweep.run": ["sweep"],
            "kss.experiments.sweep.spec": ["SweepSpec"],
            "kss.inputs": ["load"],
            "kss.inputs.traces.fetch": ["fetch_trace"],
            "kss.inputs.traces.generate": ["generate_trace"],
            "kss.live.results": ["ValidateResult"],
            "kss.live.targets": ["Target"],
            "kss.live.validate": ["validate"],
            "kss.objects.scenario": ["Scenario"],
            "kss.report.comparison.output": ["report_comparison"],
            "kss.scheduler.settings": ["Settings"],
            "kss.serving.autoscaled_replay": ["replay"],
            "kss.serving.results": ["AutoscaleResult"],
            "kss.serving.run": ["autoscale"],
            "kss.sim.apply": ["apply"],
            "kss.sim.apply_result": ["ApplyResult"],
            "kss.sim.catalogue": ["PluginsResult", "plugins"],
            "kss.sim.decisions.recorder": ["Decisions"],
            "kss.sim.explain": ["ExplainResult", "explain"],
            "kss.sim.plan.result": ["PlanResult"],
            "kss.sim.plan.run": ["plan"],
            "kss.sim.replay.pace": ["Pace"],
            "kss.sim.replay.result": ["ReplayResult"],
            "kss.sim.topology": ["TopologyResult", "topology"],
            "kss.sim.what_if.options": ["WhatIf"],
        },
    )

__all__ = [
    "ApplyResult",
    "AutoscaleResult",
    "Decisions",
    "ExplainResult",
    "FillComparison",
    "InputError",
    "KssError",
    "Pace",
    "PlanResult",
    "PluginError",
    "PluginsResult",
    "ReplayComparison",
    "ReplayResult",
    "Scenario",
    "Settings",
    "SweepResult",
    "SweepSpec",
    "Target",
    "TopologyResult",
    "ValidateResult",
    "WhatIf",
    "__version__",
    "apply",
    "autoscale",
    "compare",
    "demo",
    "explain",
    "fetch_trace",
    "generate_trace",
    "init",
    "load",
    "plan",
    "plugins",
    "replay",
    "report_comparison",
    "sweep",
    "topology",
    "validate",
]
