"""Help with testing a plugin."""

from kss.testing.builders import make_node, make_pod
from kss.testing.contract import check_plugin
from kss.testing.runner import Decision, run_plugin

__all__ = ["Decision", "check_plugin", "make_node", "make_pod", "run_plugin"]
