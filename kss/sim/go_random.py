"""Go's `math/rand`, number for number, because the FGD paper's published runs are drawn from it.

It is an additive lagged Fibonacci generator: x[n] = x[n - 607] + x[n - 273], modulo 2**64.
"""

from collections.abc import Iterator, MutableSequence, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LONG_LAG, _SHORT_LAG = 607, 273
_WORD = 2**64
_PRIME = 2**31 - 1
_WARM_UP_STEPS = 7_800_000_000_000

Words = NDArray[np.uint64]


class GoRandom:
    def __init__(self, seed: int) -> None:
        slots = [word ^ mask for word, mask in zip(_seed_words(seed, 40, 20), _warmed_slots(), strict=True)]
        self.int63 = _stream(np.array([slots[_slot(age)] for age in range(_LONG_LAG)], np.uint64)).__next__

    def discard(self, count: int) -> None:
        for _ in range(count):
            self.int63()

    def intn(self, bound: int) -> int:
        """Uniform below `bound`, by rejection on the top 31 bits."""
        limit = 2**31 - 2**31 % bound
        while (value := self.int63() >> 32) >= limit:
            pass
        return value % bound

    def permutation(self, size: int) -> list[int]:
        order = list(range(size))
        for index in range(size):
            other = self.intn(index + 1)
            order[index], order[other] = order[other], order[index]
        return order

    def shuffle(self, items: MutableSequence[Any]) -> None:
        """Fisher and Yates from the end. Unlike `intn`, it draws by multiplying the top 32 bits."""
        for size in range(len(items), 1, -1):
            while (product := (self.int63() >> 31) * size) % 2**32 < 2**32 % size:
                pass
            other = product >> 32
            items[size - 1], items[other] = items[other], items[size - 1]


def _stream(recent: Words) -> Iterator[int]:
    """No word depends on the 272 before it, so that many more can be made at once."""
    while True:
        fresh = recent[:_SHORT_LAG] + recent[-_SHORT_LAG:]
        recent = np.concatenate((recent[_SHORT_LAG:], fresh))
        yield from (fresh % 2**63).tolist()


def _slot(step: int) -> int:
    """Where Go's ring buffer keeps the word that the given step reads as its oldest, and overwrites."""
    return (_LONG_LAG - _SHORT_LAG - 1 - step) % _LONG_LAG


def _seed_words(seed: int, high_shift: int, middle_shift: int) -> Iterator[int]:
    """A word for each slot, from three draws of a Lehmer generator whose first 20 are dropped."""
    state = (seed % _PRIME or 89482311) * pow(48271, 20, _PRIME)
    for _ in range(_LONG_LAG):
        word = 0
        for shift in (high_shift, middle_shift, 0):
            state = state * 48271 % _PRIME
            word ^= state << shift
        yield word % _WORD


@cache
def _warmed_slots() -> Sequence[int]:
    """Go's seeding table: its own buffer 7.8e12 steps after seed 1, reached here by jumping ahead."""
    first = list(_seed_words(1, 20, 10))
    sequence = [first[_slot(step)] for step in range(_LONG_LAG)]
    for _ in range(_LONG_LAG - 1):
        sequence.append((sequence[-_LONG_LAG] + sequence[-_SHORT_LAG]) % _WORD)
    # If t**n reduces to the polynomial c, then x[n + k] is the sum of c[i] * x[i + k].
    jumped = np.correlate(np.array(sequence, np.uint64), _power_of_t(_WARM_UP_STEPS)).tolist()
    by_slot = {_slot(_WARM_UP_STEPS + age): word for age, word in enumerate(jumped)}
    return [by_slot[slot] for slot in range(_LONG_LAG)]


def _power_of_t(exponent: int) -> Words:
    """The coefficients of t**exponent, modulo the recurrence t**607 = t**334 + 1."""
    if exponent < _LONG_LAG:
        return np.array([degree == exponent for degree in range(_LONG_LAG)], np.uint64)
    root = _power_of_t(exponent // 2)
    power: Words = np.concatenate((np.zeros(exponent % 2, np.uint64), np.convolve(root, root)))
    while len(power) > _LONG_LAG:
        start = max(len(power) - _SHORT_LAG, _LONG_LAG)
        power, top = power[:start], power[start:]
        for lag in (_LONG_LAG, _SHORT_LAG):
            power[start - lag : start - lag + len(top)] += top
    return power
