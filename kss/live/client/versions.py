"""Which Kubernetes version to emulate beside a real server."""

from dataclasses import replace

from kss.framework.features import DEFAULT_VERSION, VERSIONS, minor_version
from kss.live.client.api import Client
from kss.objects.notes import Notes
from kss.policy.settings import Settings


def server_version(client: Client) -> str:
    return str(client.get("/version").get("gitVersion", ""))


def for_server(settings: Settings, version: str, notes: Notes) -> Settings:
    """The settings with the server's version, or the nearest that kss knows, unless they name one."""
    served = minor_version(version) or DEFAULT_VERSION
    nearest = min(VERSIONS, key=lambda known: abs(_minor(known) - _minor(served)))
    emulated = settings.features(nearest).version
    if emulated != served:
        notes.unemulated(
            "kubernetesVersion", f"The server is Kubernetes {version}, and kss decides as {emulated} does."
        )
    return replace(settings, kubernetes_version=emulated)


def _minor(version: str) -> int:
    return int(version.partition(".")[2])
