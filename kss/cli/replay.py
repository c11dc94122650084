"""`kss replay`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kss.cli import options, replay_options
from kss.cli.output import emit, progress_bar, warn
from kss.cli.profile import Profile, profiled
from kss.sim.replay.run import replay

if TYPE_CHECKING:
    from rich.console import RenderableType


def command(
    files: options.Files = None,
    config: options.ConfigFile = None,
    policy: options.PolicyName = None,
    plugins: options.PluginFiles = None,
    kubernetes_version: options.KubernetesVersion = None,
    feature_gates: options.FeatureGates = None,
    speedup: replay_options.Speedup = 1.0,
    start: replay_options.From = None,
    until: replay_options.Until = None,
    seed: options.Seed = None,
    ties: options.Ties = None,
    output: options.Output = options.Format.TABLE,
    out: options.OutFolder = None,
    decisions_file: replay_options.DecisionsFile = None,
    detail: replay_options.Detail = None,
    no_cache: options.NoCache = False,
    profile: Profile = False,
) -> None:
    """Play out arrivals and departures in virtual time: who waits, for how long, and at what cost."""
    pace = replay_options.make_pace(speedup, start, until)
    decisions = replay_options.make_decisions(decisions_file, detail)
    scenario = options.read_scenario(files)
    settings = options.make_settings(
        config, policy, plugins, seed, ties, no_cache, version=kubernetes_version, gates=feature_gates
    )
    with profiled(profile), progress_bar("Pods started") as progress:
        result = replay(scenario, settings, pace=pace, decisions=decisions, out=out, progress=progress)

    def view() -> RenderableType:
        from kss.report.replay_view import replay_view

        return replay_view(result)

    warn(result.notes)
    emit(result, output, view)
