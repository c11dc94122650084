"""What every gang workload can tell: the pods that its controller makes, and how they are grouped."""

from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, ClassVar, NamedTuple

from pydantic import AfterValidator, Field

from kss.objects.gangs.gang import Subgroup
from kss.objects.gangs.keys import SEGMENT_SIZE
from kss.objects.gpu import positive_number
from kss.objects.model import Kind, Model
from kss.objects.pod_spec import PodTemplate


class Role(NamedTuple):
    """The pods made from one template."""

    template: PodTemplate
    path: tuple[str | int, ...]
    """Where the template is, below `spec`."""
    size: int
    name: Callable[[int], str]
    labels: Callable[[int], Mapping[str, str]]
    """What the controller adds to the template's."""


class _Condition(Model):
    type: str = ""
    status: str | bool = ""


class _Status(Model):
    conditions: tuple[_Condition, ...] = ()


class GangWorkload(Kind):
    """A workload is one gang, or several, which are told apart by a `part`."""

    LEVELS_ON_TEMPLATES: ClassVar[bool] = False
    """Whether KAI reads topology levels from its pod templates too."""

    status: _Status = Field(default_factory=_Status)

    @property
    def has_ended(self) -> bool:
        # Volcano writes the phase as a condition's status; the others write it as the type.
        reached = (each.type if str(each.status) == "True" else each.status for each in self.status.conditions)
        return any(phase in ("Succeeded", "Completed", "Failed", "Terminated") for phase in reached)

    def roles(self) -> Iterator[Role]:
        raise NotImplementedError

    def layout(self, part: str) -> Subgroup:
        raise NotImplementedError

    def part_of(self, labels: Mapping[str, str]) -> str:
        """The part of the pod with these labels."""
        return ""

    def subgroup_of(self, labels: Mapping[str, str]) -> str:
        return ""

    def part_before(self, part: str) -> str | None:
        """The part that must run before this one is created."""
        return None

    @property
    def suspended(self) -> bool:
        return False

    @property
    def queue(self) -> str:
        """The queue that the spec names, as opposed to a label."""
        return ""

    @property
    def priority_class(self) -> str:
        return ""

    @property
    def min_resources(self) -> Mapping[str, str]:
        """This and `timeout` are what its controller copies into a PodGroup of scheduler-plugins."""
        return {}

    @property
    def timeout(self) -> int | None:
        return None


def segment_size(annotations: Mapping[str, str]) -> int | None:
    if not annotations.get(SEGMENT_SIZE):
        return None
    try:
        return positive_number(annotations[SEGMENT_SIZE])
    except ValueError as error:
        raise ValueError(f"{SEGMENT_SIZE}: {annotations[SEGMENT_SIZE]!r}: {error}") from None


def _with_valid_segments(template: PodTemplate) -> PodTemplate:
    segment_size(template.metadata.annotations)
    return template


SegmentedTemplate = Annotated[PodTemplate, AfterValidator(_with_valid_segments)]


def index_in(labels: Mapping[str, str], key: str) -> int:
    text = labels.get(key, "")
    return int(text) if text.isdecimal() else 0
