"""The usual ways to bring raw scores into 0 to 100."""

from kss.cluster.table import Ints
from kss.framework.points import MAX_SCORE


def scale_to_highest(scores: Ints, *, reverse: bool = False) -> Ints:
    """Make the highest score 100, or with `reverse` make it 0 and zero 100, as kube-scheduler's helper does."""
    highest = scores.item(scores.argmax())
    scaled = scores * MAX_SCORE // highest if highest else scores
    return MAX_SCORE - scaled if reverse else scaled


def scale_to_range(scores: Ints) -> Ints:
    """Make the lowest score 0 and the highest 100. If all are equal, all get 0."""
    lowest, highest = scores.item(scores.argmin()), scores.item(scores.argmax())
    return (scores - lowest) * MAX_SCORE // (highest - lowest) if highest > lowest else scores - lowest
