"""A scorer that allocates more GPU than FGD, from the same knowledge."""

from kss_plugins.gpu.lookahead.plugin import Lookahead

__all__ = ["Lookahead"]
