"""Plain JSON requests to an API server, over the official client's credentials and connections."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from kss.errors import InputError, suggest
from kss.live.errors import ApiError, ClusterError
from kss.live.kinds import Json, Kind

DEFAULT_TIMEOUT = 60.0
PAGE_SIZE = 500
CONNECTIONS = 16


class Client:
    """One context of a kubeconfig. Safe to share between threads."""

    def __init__(self, context: str, kubeconfig: Path | None = None, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.context, self.timeout = context, timeout
        self._settings = _load_context(context, kubeconfig)
        from kubernetes.client.rest import RESTClientObject

        try:
            self._pool = RESTClientObject(self._settings).pool_manager
        except (OSError, ValueError) as error:
            raise InputError(f"Context {context!r} cannot be used: {error}") from error

    def get(self, path: str, query: Mapping[str, object] | None = None) -> Json:
        return self.request("GET", path, query=query)

    def find(self, path: str) -> Json | None:
        return self._unless_absent("GET", path)

    def create(self, kind: Kind, manifest: Json) -> Json:
        return self.request("POST", kind.path(manifest["metadata"].get("namespace", "")), manifest)

    def patch(self, path: str, changes: Json) -> Json:
        return self.request("PATCH", path, changes)

    def patch_if_present(self, path: str, changes: Json) -> None:
        self._unless_absent("PATCH", path, changes)

    def delete(self, path: str, query: Mapping[str, object] | None = None, uid: str | None = None) -> None:
        """Delete at once, there being no kubelet to wait for. With `uid`, a namesake is left alone."""
        options: Json = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
        self._unless_absent("DELETE", path, options | ({"preconditions": {"uid": uid}} if uid else {}), query)

    def items(self, kind: Kind, selector: str = "") -> list[Json]:
        return self.listing(kind, selector)[0]

    def listing(self, kind: Kind, selector: str = "") -> tuple[list[Json], str]:
        """Every object of a kind, and the version to watch from."""
        query: Json = {"limit": PAGE_SIZE, "labelSelector": selector}
        items: list[Json] = []
        while True:
            try:
                page = self.get(kind.path(), query)
            except ApiError as error:
                if error.status != HTTPStatus.GONE or "continue" not in query:
                    raise
                # The pages outlived their snapshot. One request for everything cannot.
                query, items = {"labelSelector": selector}, []
                continue
            items += ({"apiVersion": kind.api_version, "kind": kind.name, **item} for item in page["items"] or ())
            if not page["metadata"].get("continue"):
                return items, page["metadata"].get("resourceVersion", "")
            query["continue"] = page["metadata"]["continue"]

    def events(self, kind: Kind, version: str, seconds: int) -> Iterator[Json]:
        """The changes since `version`, until the server hangs up after about `seconds`."""
        from urllib3.exceptions import HTTPError

        query = {"watch": "true", "resourceVersion": version, "allowWatchBookmarks": "true", "timeoutSeconds": seconds}
        response = self._send("GET", kind.path(), None, query, patience=seconds)
        unfinished = b""
        try:
            while chunk := response.read1(1 << 16):
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                yield from (json.loads(line) for line in lines if line.strip())
        except HTTPError:
            return  # A cut connection is a hang-up like any other: the caller resumes.
        finally:
            response.close()

    def request(
        self, method: str, path: str, body: Json | None = None, query: Mapping[str, object] | None = None
    ) -> Json:
        text = self._send(method, path, body, query).data
        try:
            answer: Json = json.loads(text)
        except ValueError:
            raise ClusterError(f"{self._settings.host} is not a Kubernetes API server: {path} is not JSON.") from None
        return answer

    def _unless_absent(
        self, method: str, path: str, body: Json | None = None, query: Mapping[str, object] | None = None
    ) -> Json | None:
        try:
            return self.request(method, path, body, query)
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return None

    def _send(
        self, method: str, path: str, body: Json | None, query: Mapping[str, object] | None, patience: int = 0
    ) -> Any:
        from urllib3.exceptions import HTTPError

        url = self._settings.host.rstrip("/") + path + (f"?{urlencode(query)}" if query else "")
        deadline = time.monotonic() + self.timeout
        while True:
            try:
                response = self._pool.request(
                    method,
                    url,
                    body=None if body is None else json.dumps(body).encode(),
                    headers=self._headers(method),
                    timeout=self.timeout + patience,
                    preload_content=not patience,
                    retries=False,
                )
            except (HTTPError, OSError) as error:
                raise ClusterError(
                    f"No answer from {self._settings.host} (context {self.context!r}): {error}. Is the cluster running?"
                ) from error
            if response.status < HTTPStatus.MULTIPLE_CHOICES:
                return response
            refusal = ApiError(response.status, f"{method} {path}: {_reason(response)}")
            asked = response.headers.get("Retry-After", "")
            pause = max(int(asked), 0.05) if asked.isdecimal() else 1
            if response.status != HTTPStatus.TOO_MANY_REQUESTS or time.monotonic() + pause > deadline:
                raise refusal
            time.sleep(pause)

    def _headers(self, method: str) -> dict[str, str]:
        media = "application/merge-patch+json" if method == "PATCH" else "application/json"
        credentials = {entry["key"]: entry["value"] for entry in self._settings.auth_settings().values()}
        headers = {"Accept": "application/json", "Content-Type": media, "User-Agent": "kss", **credentials}
        return {key: value for key, value in headers.items() if value}


def current_context(kubeconfig: Path) -> str:
    """The context that a kubeconfig selects, for callers that were handed the file and no name."""
    return _contexts(str(kubeconfig))[1]


def _reason(response: Any) -> str:
    try:
        return str(json.loads(response.data)["message"])
    except (ValueError, KeyError, TypeError):
        return f"HTTP {response.status}"


def official_config() -> Any:
    try:
        from kubernetes import config
    except ImportError:
        raise InputError("Real clusters need the Kubernetes client: pip install 'kss-sim[live]'.") from None
    return config


def _contexts(files: str) -> tuple[list[str], str]:
    config = official_config()
    try:
        merged = config.kube_config.KubeConfigMerger(files).config
        if merged is None:
            raise FileNotFoundError("no such file")
        return [entry["name"] for entry in merged["contexts"]], merged.safe_get("current-context") or ""
    except Exception as error:  # The client lets every kind of parsing error through.
        raise InputError(f"{files}: not a usable kubeconfig ({error}). Name one with --kubeconfig.") from error


def _load_context(context: str, kubeconfig: Path | None) -> Any:
    files = str(kubeconfig or os.environ.get("KUBECONFIG") or Path.home() / ".kube" / "config")
    known, _ = _contexts(files)
    if context not in known:
        raise InputError(f"{files}: there is no context {context!r}. {suggest(context, known) if known else ''}")
    from kubernetes.client import Configuration

    settings = Configuration()
    try:
        official_config().load_kube_config(files, context, settings, persist_config=False)
    except Exception as error:
        raise InputError(f"{files}: context {context!r} cannot be used: {error}") from error
    settings.connection_pool_maxsize = CONNECTIONS
    if urlsplit(settings.host).hostname in ("127.0.0.1", "::1", "localhost"):
        settings.proxy = None  # As kubectl, which never sends loopback through HTTPS_PROXY.
    return settings
