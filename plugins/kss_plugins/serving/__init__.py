"""Replica scalers."""

from kss_plugins.serving.kalman import Kalman

__all__ = ["Kalman"]
