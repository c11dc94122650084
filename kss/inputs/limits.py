"""Bounds on what an input may ask for, so that a slip is refused at once instead of exhausting the machine."""

import os
from dataclasses import dataclass

from kss.errors import InputError


@dataclass(frozen=True)
class Limit:
    """A bound that an environment variable can move."""

    variable: str
    default: int
    unit: str

    @property
    def value(self) -> int:
        text = os.environ.get(self.variable)
        if not text:
            return self.default
        try:
            value = int(text)
        except ValueError:
            value = 0
        if value <= 0:
            raise InputError(f"{self.variable}: {text!r} is not a positive whole number. Try {self.default}.")
        return value

    def check(self, amount: float, where: object) -> None:
        if amount > self.value:
            raise self.exceeded(where, amount)

    def exceeded(self, where: object, amount: float | None = None) -> InputError:
        """The error to raise. Leave `amount` out when reading stopped before the total was known."""
        found = f"more than {self.value:,} {self.unit}"
        if amount is not None:
            found = f"{amount:,} {self.unit} is more than the limit of {self.value:,}"
        return InputError(f"{where}: {found}. If that is meant, raise the limit by setting {self.variable}.")


FILE_BYTES = Limit("KSS_MAX_FILE_BYTES", 512 * 2**20, "bytes")
NESTING = Limit("KSS_MAX_NESTING", 100, "levels of nesting")
ALIASED_VALUES = Limit("KSS_MAX_ALIASED_VALUES", 20_000_000, "values repeated through YAML aliases")
PODS = Limit("KSS_MAX_PODS", 3_000_000, "pods")
NODES = Limit("KSS_MAX_NODES", 100_000, "nodes")
GPUS_PER_NODE = Limit("KSS_MAX_GPUS_PER_NODE", 1024, "GPUs on a node")
LOAD = Limit("KSS_MAX_LOAD", 20, "times the cluster's capacity")
REQUESTS = Limit("KSS_MAX_REQUESTS", 20_000_000, "requests")
SERVING_DAYS = Limit("KSS_MAX_SERVING_DAYS", 366, "days of serving")
