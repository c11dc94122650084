"""`kss config`."""

from kss.cli import options
from kss.cli.output import emit, warn
from kss.objects.notes import Notes
from kss.report.config_view import config_view
from kss.scheduler.policy import load_policy


def command(
    config: options.ConfigFile = None,
    policy: options.PolicyName = None,
    plugins: options.PluginFiles = None,
    output: options.Output = options.Format.YAML,
) -> None:
    """Print the effective profiles, with every plugin and argument spelt out. The YAML is valid for -s."""
    notes = Notes()
    effective = load_policy(options.make_settings(config, policy, plugins), notes).effective_config()
    warn(notes)
    emit(effective, output, lambda: config_view(effective))
