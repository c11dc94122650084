"""Warnings about a run: whatever bears on its result and is not an error."""

from collections.abc import Iterator
from dataclasses import dataclass

from kss.objects.pod import Pod


@dataclass(frozen=True, slots=True)
class Note:
    message: str
    pods: tuple[str, ...] = ()
    """The pods that it touches, as namespace/name."""


class Notes:
    """Collects notes in order. One that repeats is kept once, with all its pods."""

    def __init__(self) -> None:
        self._pods: dict[str, dict[str, None]] = {}

    def add(self, message: str, *pods: Pod) -> None:
        self._pods.setdefault(message, {}).update((pod.key, None) for pod in pods)

    def copy(self) -> "Notes":
        notes = Notes()
        notes._pods = {message: dict(pods) for message, pods in self._pods.items()}
        return notes

    def __iter__(self) -> Iterator[Note]:
        return (Note(message, tuple(pods)) for message, pods in self._pods.items())

    def __len__(self) -> int:
        return len(self._pods)
