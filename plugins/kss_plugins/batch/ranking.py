"""Scores for policies that promise the very best node."""

import numpy as np

from kss.framework import MAX_SCORE, Ints


def lowest_wins(amounts: Ints) -> Ints:
    """100 for the lowest amount, falling to 0 for the highest. However close another comes, it gets less."""
    excess = amounts - amounts[amounts.argmin()]
    widest = excess[excess.argmax()]
    shortfall: Ints = np.ceil(excess / (widest or 1) * MAX_SCORE).astype(np.int64)
    return MAX_SCORE - shortfall
