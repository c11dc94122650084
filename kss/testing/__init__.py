"""Help with testing a plugin."""

from kss.testing.builders import make_node, make_pod

__all__ = ["make_node", "make_pod"]
