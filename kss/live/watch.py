"""A local copy of every object of one kind, kept current by a watch."""

import threading
from collections.abc import Callable
from http import HTTPStatus
from typing import Self, TypeVar

from kss.live.client import Client
from kss.live.errors import ApiError, ClusterError
from kss.live.kinds import Json, Kind
from kss.live.waiting import timed_out

T = TypeVar("T")
Listener = Callable[[Json, bool], None]

WATCH_SECONDS = 20


class Watch:
    """Calls `listener(object, deleted)` for each object and each change, from a thread of its own.

    After an expired watch it lists again and reports the difference, so states may be skipped but the last never is.
    """

    def __init__(self, client: Client, kind: Kind, listener: Listener) -> None:
        self._client, self._kind, self._listener = client, kind, listener
        self._known: dict[str, Json] = {}
        self._changed = threading.Condition()
        self._stopped = threading.Event()
        self._failure: Exception | None = None

    def __enter__(self) -> Self:
        threading.Thread(target=self._run, args=(self._relist(),), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()

    def read(self, reader: Callable[[], T]) -> T:
        """Run `reader` while the listener is held off."""
        with self._changed:
            return reader()

    def holds_within(self, condition: Callable[[], object], seconds: float) -> bool:
        """Test `condition` after each change, until it holds or the time is up."""
        with self._changed:
            self._changed.wait_for(lambda: condition() or self._failure, seconds)
            if self._failure and not condition():
                raise ClusterError(f"Lost the watch on {self._kind.plural}: {self._failure}") from self._failure
            return bool(condition())

    def until(self, condition: Callable[[], object], what: str) -> None:
        if not self.holds_within(condition, self._client.timeout):
            raise timed_out(what, self._client.timeout)

    def _run(self, version: str) -> None:
        try:
            while not self._stopped.is_set():
                version = self._follow(version) or self._relist()
                self._stopped.wait(0.05)
        except Exception as error:
            with self._changed:
                self._failure = error
                self._changed.notify_all()

    def _follow(self, version: str) -> str | None:
        """The version to resume from, or None if the server no longer remembers that far back."""
        try:
            for event in self._client.events(self._kind, version, WATCH_SECONDS):
                if self._stopped.is_set():
                    break
                if event["type"] == "ERROR":
                    return None
                version = event["object"]["metadata"]["resourceVersion"]
                if event["type"] != "BOOKMARK":
                    self._tell(event["object"], deleted=event["type"] == "DELETED")
        except ApiError as error:
            if error.status != HTTPStatus.GONE:
                raise
            return None
        return version

    def _relist(self) -> str:
        items, version = self._client.listing(self._kind)
        present = {item["metadata"]["uid"] for item in items}
        with self._changed:
            for uid in [uid for uid in self._known if uid not in present]:
                self._tell(self._known[uid], deleted=True)
            for item in items:
                if item != self._known.get(item["metadata"]["uid"]):
                    self._tell(item, deleted=False)
        return version

    def _tell(self, item: Json, deleted: bool) -> None:
        with self._changed:
            if deleted:
                self._known.pop(item["metadata"]["uid"], None)
            else:
                self._known[item["metadata"]["uid"]] = item
            self._listener(item, deleted)
            self._changed.notify_all()
