"""Which pods count as one job in a replay's figures."""

from collections.abc import Hashable
from typing import NamedTuple

from kss.framework.gangs import gang_directory
from kss.objects.jobs import job_of
from kss.objects.kinds import KINDS, Role
from kss.objects.pod import Pod
from kss.scheduler.scheduler import Scheduler


class Group(NamedTuple):
    key: Hashable
    minimum: int
    """How many of its pods must run for it to have started."""


class Membership:
    def __init__(self, scheduler: Scheduler) -> None:
        has_gangs = any(scheduler.objects.documents(*info.key) for info in KINDS.with_role(Role.GANG, Role.WORKLOAD))
        self._gangs = gang_directory(scheduler.default_profile.handle) if has_gangs else None

    def group_of(self, pod: Pod) -> Group | None:
        """A pod's spread job or gang. None if it is a job by itself."""
        if spread := job_of(pod):
            return Group(spread, spread.size)
        if self._gangs is None or self._gangs.is_alone(pod) or self._gangs.is_of_a_plain_job(pod):
            return None
        gang = self._gangs.member(pod).gang
        return Group(gang, gang.minimum) if gang.minimum > 1 else None
