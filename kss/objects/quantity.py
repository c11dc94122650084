"""Kubernetes quantities, read exactly."""

import re
from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

CPU = "cpu"
MEMORY = "memory"
PODS = "pods"
EPHEMERAL_STORAGE = "ephemeral-storage"

_SCALES: dict[str, Fraction] = {
    **{suffix: Fraction(1000) ** power for power, suffix in enumerate(["n", "u", "m", "", *"kMGTPE"], start=-3)},
    **{f"{prefix}i": Fraction(1024) ** power for power, prefix in enumerate("KMGTPE", start=1)},
}
_SYNTAX = re.compile(r"([+-]?(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40}))(?:[eE]([+-]?\d{1,3})|([a-zA-Z]*))", re.ASCII)
_LARGEST_AMOUNT = 2**62  # Leaves headroom in the 64-bit columns of the node table.


@lru_cache(maxsize=65536)
def parse_quantity(text: str) -> Fraction:
    """The exact value of a quantity such as `250m`, `1.5Gi` or `129e6`. Raises ValueError."""
    match = _SYNTAX.fullmatch(text.strip())
    if match is None:
        raise ValueError("not a quantity; write it like 2, 500m or 16Gi")
    number, exponent, suffix = match.groups()
    if exponent is not None:
        return Fraction(number) * Fraction(10) ** int(exponent)
    if suffix not in _SCALES:
        raise ValueError(f"unknown unit {suffix!r}; {_unit_advice(number, suffix)}")
    scale = _SCALES[suffix]
    return Fraction(int(number) * scale.numerator, scale.denominator) if number.isdigit() else Fraction(number) * scale


def _unit_advice(number: str, suffix: str) -> str:
    binary = f"{suffix[0].upper()}i"
    if binary in _SCALES:
        return f"did you mean {number}{binary}?"
    return "use m, k, M, G, T, P, E or Ki, Mi, Gi, Ti, Pi, Ei"


@lru_cache(maxsize=65536)
def thousandths(quantity: str) -> int:
    """A quantity in thousandths, rounded up as the API server stores resources."""
    numerator, denominator = parse_quantity(quantity).as_integer_ratio()
    return -(-1000 * numerator // denominator)


def from_thousandths(resource: str, value: int) -> int:
    """The scheduler's integer for a resource: millicores for CPU, whole units (rounded up) for the rest."""
    return min(value if resource == CPU else -(-value // 1000), _LARGEST_AMOUNT)


def amounts(quantities: Mapping[str, str]) -> dict[str, int]:
    """A resource list in the scheduler's integers."""
    return {name: from_thousandths(name, thousandths(quantity)) for name, quantity in quantities.items()}


def format_amount(resource: str, amount: int) -> str:
    """The usual quantity for one of the scheduler's integers."""
    if resource == CPU:
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    if amount and (resource in (MEMORY, EPHEMERAL_STORAGE) or resource.startswith("hugepages-")):
        for suffix in ("Ti", "Gi", "Mi", "Ki"):
            if amount % _SCALES[suffix].numerator == 0:
                return f"{amount // _SCALES[suffix].numerator}{suffix}"
    return str(amount)


def _number_as_text(value: object) -> object:
    return repr(value) if type(value) in (int, float) else value


def _checked(text: str) -> str:
    if thousandths(text) < 0:
        raise ValueError("a resource cannot be negative")
    return text


Quantity = Annotated[str, BeforeValidator(_number_as_text), AfterValidator(_checked)]
"""A field that holds a valid, non-negative quantity, spelt as the user wrote it."""

ResourceList = dict[str, Quantity]
