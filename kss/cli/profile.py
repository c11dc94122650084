"""`--profile`, for the commands that schedule in this process."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Annotated

import typer

Profile = Annotated[bool, typer.Option("--profile", help="Show time and cache hits by plugin, on standard error.")]


@contextmanager
def profiled(wanted: bool) -> Iterator[None]:
    """Times go to standard error, because the result must stay the same from run to run."""
    if not wanted:
        yield
        return
    from rich.console import Console

    from kss.policy.profiling import profiling
    from kss.report.profile_view import profile_view

    started = perf_counter()
    with profiling() as profiler:
        yield
    Console(stderr=True, highlight=False).print(profile_view(profiler.costs, perf_counter() - started))
