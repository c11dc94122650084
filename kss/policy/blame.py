"""Tracing an exception to the plugin that raised it."""

import linecache
import traceback
from collections.abc import Callable
from typing import NoReturn, ParamSpec, TypeVar

from kss.errors import KssError, PluginError
from kss.framework import Plugin, Pod, Status

P = ParamSpec("P")
T = TypeVar("T")


def blame(error: Exception) -> NoReturn:
    """Raise a PluginError if a plugin's code was running, and the error itself if not."""
    frames = list(traceback.walk_tb(error.__traceback__))
    methods = [frame for frame, _ in frames if isinstance(frame.f_locals.get("self"), Plugin)]
    if isinstance(error, KssError) or not methods:
        raise error
    plugin = methods[-1].f_locals["self"]
    entry = next(frame for frame in methods if frame.f_locals["self"] is plugin)
    file = entry.f_code.co_filename
    line = [line for frame, line in frames if frame.f_code.co_filename == file][-1]
    pod = entry.f_locals.get("pod")
    subject = f" for pod {pod.key}" if isinstance(pod, Pod) else ""
    raise PluginError(
        f"{file}:{line}: plugin {plugin.name} failed in {entry.f_code.co_name}{subject}: "
        f"{type(error).__name__}: {error}\n    {linecache.getline(file, line).strip()}"
    ) from error


def blaming(function: Callable[P, T]) -> Callable[P, T]:
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        try:
            return function(*arguments, **keywords)
        except Exception as error:
            blame(error)

    return call


def broken_contract(plugin: Plugin, point: str, pod: Pod | None, problem: str) -> PluginError:
    """The error for a plugin whose method returned something that it may not."""
    code = getattr(getattr(type(plugin), point), "__code__", None)
    where = f"{code.co_filename}:{code.co_firstlineno}: " if code else ""
    subject = f" for pod {pod.key}" if pod else ""
    return PluginError(f"{where}plugin {plugin.name} failed in {point}{subject}: {problem}")


def expect_status(answer: object, plugin: Plugin, point: str, pod: Pod | None) -> Status:
    if not isinstance(answer, Status):
        raise broken_contract(plugin, point, pod, f"it returned {answer!r}. Return a Status, such as Status.success().")
    return answer
