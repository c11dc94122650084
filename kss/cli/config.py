"""`kss config`."""

from kss.cli import options
from kss.cli.output import emit, warn
from kss.objects.notes import Notes
from kss.objects.scenario import Scenario
from kss.policy.resolution import load_policy
from kss.report.config_view import config_view
from kss.sim.world import World


def command(
    config: options.ConfigFile = None,
    policy: options.PolicyName = None,
    plugins: options.PluginFiles = None,
    kubernetes_version: options.KubernetesVersion = None,
    feature_gates: options.FeatureGates = None,
    output: options.Output = options.Format.YAML,
) -> None:
    """Print the effective profiles, with every plugin and argument spelt out. The YAML is valid for -s."""
    notes = Notes()
    settings = options.make_settings(config, policy, plugins, version=kubernetes_version, gates=feature_gates)
    effective = load_policy(settings, notes).effective_config()
    World(Scenario(), settings)  # Plugins refuse some arguments only as they are set up.
    warn(notes)
    emit(effective, output, lambda: config_view(effective))
