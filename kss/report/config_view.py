"""Profiles and plugins in the terminal."""

import json
from collections.abc import Mapping
from typing import Any

from rich.console import RenderableType

from kss.report.table import Column, Table
from kss.report.terminal import stacked
from kss.sim.catalogue import PluginsResult


def config_view(config: Mapping[str, Any]) -> RenderableType:
    tables = []
    for profile in config["profiles"]:
        points = [
            (point, ", ".join(_with_weight(entry) for entry in plugins["enabled"]))
            for point, plugins in profile["plugins"].items()
            if "enabled" in plugins
        ]
        args = [(entry["name"], json.dumps(entry["args"])) for entry in profile["pluginConfig"]]
        tables.append(Table([Column("Point"), Column("Plugins")], points, f"Profile {profile['schedulerName']}"))
        tables.append(Table([Column("Plugin"), Column("Arguments")], args))
    return stacked(tables)


def catalogue_view(catalogue: PluginsResult) -> RenderableType:
    plugins = [(plugin.name, ", ".join(plugin.points), plugin.description) for plugin in catalogue.plugins]
    presets = [(preset.name, preset.description) for preset in catalogue.presets]
    caption = "`kss config --policy NAME` shows the arguments of a preset or plugin."
    return stacked(
        [
            Table([Column("Name"), Column("Points"), Column("What it does")], plugins, "Plugins"),
            Table([Column("Name"), Column("What it does")], presets, "Presets, for --policy", caption),
        ]
    )


def _with_weight(entry: Mapping[str, Any]) -> str:
    return f"{entry['name']} x{entry['weight']}" if "weight" in entry else str(entry["name"])
