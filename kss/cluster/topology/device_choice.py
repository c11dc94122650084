"""Which GPUs NVIDIA's device plugin gives a pod: its best-effort policy."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations

PairScores = Sequence[Sequence[int]]

# The search is exponential, and no NVLink board has more GPUs than this.
_MOST_SEARCHED = 16


def set_score(scores: PairScores, gpus: Sequence[int]) -> int:
    return sum(scores[a][b] for a, b in combinations(gpus, 2))


def best_effort(scores: PairScores, free: tuple[int, ...], count: int) -> tuple[int, ...]:
    """Split the free GPUs into sets of `count` with the highest total score, and return the best of those sets.

    That leaves good sets for later pods, so it is not always the best set there is. Ties go to the lowest indices.
    """
    if count <= 1 or count >= min(len(free), _MOST_SEARCHED):
        return free[:count]

    @cache
    def best_split(left: tuple[int, ...]) -> tuple[int, tuple[tuple[int, ...], ...]]:
        if not left:
            return 0, ()
        splits = []
        for first in _first_sets(left, count):
            total, others = best_split(tuple(gpu for gpu in left if gpu not in first))
            splits.append((total + set_score(scores, first), (first, *others)))
        return max(splits, key=lambda split: split[0])

    _, sets = best_split(free[:_MOST_SEARCHED])
    return max((gpus for gpus in sets if len(gpus) == count), key=lambda gpus: set_score(scores, gpus))


def _first_sets(gpus: tuple[int, ...], count: int) -> Iterator[tuple[int, ...]]:
    """Each set that can hold the lowest GPU: a full one, or the leftovers, which sort after sets that extend them."""
    sizes = {count, len(gpus) % count} - {0}
    others = [rest for size in sizes for rest in combinations(gpus[1:], size - 1)]
    for rest in sorted(others, key=lambda rest: (*rest, gpus[-1] + 1)):
        yield (gpus[0], *rest)
