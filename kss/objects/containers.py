"""Containers, and how their requests add up to a pod's."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import Field

from kss.objects.model import CompleteModel, Model
from kss.objects.quantity import ResourceList, thousandths


class Resources(CompleteModel):
    requests: ResourceList = Field(default_factory=dict)
    limits: ResourceList = Field(default_factory=dict)


class ContainerPort(Model):
    container_port: int = 0
    host_port: int = 0
    host_ip: str = Field(default="", alias="hostIP")
    protocol: Literal["TCP", "UDP", "SCTP"] = "TCP"


class RestartRule(Model):
    action: str = ""


class Container(Model):
    name: str = ""
    image: str = ""
    resources: Resources | None = None
    ports: tuple[ContainerPort, ...] = ()
    restart_policy: str | None = None
    restart_policy_rules: tuple[RestartRule, ...] = ()

    @property
    def is_sidecar(self) -> bool:
        """For an init container: whether it keeps running beside the main ones."""
        return self.restart_policy == "Always"

    def asks_for(self, resources: Mapping[str, object]) -> bool:
        """Whether it states a request for each."""
        return self.resources is not None and self.resources.requests.keys() >= resources.keys()

    def requested_thousandths(self) -> dict[str, int]:
        """The requests, where a limit stands in for a missing one, as the API server arranges."""
        if self.resources is None:
            return {}
        quantities = self.resources.limits | self.resources.requests
        return {name: thousandths(quantity) for name, quantity in quantities.items()}


def peak_thousandths(
    containers: Sequence[Container], init_containers: Sequence[Container], stand_ins: Mapping[str, int]
) -> dict[str, int]:
    """The most that the containers ever need at once. `stand_ins` count for requests that one leaves out."""
    running: dict[str, int] = {}
    peak: dict[str, int] = {}

    def start(container: Container, keeps_running: bool) -> None:
        for name, amount in {**stand_ins, **container.requested_thousandths()}.items():
            total = running.get(name, 0) + amount
            peak[name] = max(peak.get(name, 0), total)
            if keeps_running:
                running[name] = total

    for container in init_containers:
        start(container, container.is_sidecar)
    for container in containers:
        start(container, True)
    return peak
