"""`kss plugins`."""

from kss.cli import options
from kss.cli.output import emit
from kss.report.config_view import catalogue_view
from kss.sim.catalogue import plugins as list_plugins


def command(plugins: options.PluginFiles = None, output: options.Output = options.Format.TABLE) -> None:
    """List the plugins, with their extension points and arguments, and the presets."""
    catalogue = list_plugins(plugins or ())
    emit(catalogue, output, lambda: catalogue_view(catalogue))
