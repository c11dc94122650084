"""Serving a cluster until told to stop."""

import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from threading import Event

from kss.cluster.node_info import Placement
from kss.errors import InputError
from kss.live.client.api import Client, require_test_context
from kss.live.client.feed import Feed
from kss.live.client.kinds import PRIORITY_CLASS, with_role
from kss.live.client.versions import for_server, server_version
from kss.live.server.binder import Binder
from kss.live.server.follower import Follower
from kss.live.server.outbox import Eviction
from kss.live.server.writer import Writer
from kss.objects.kinds import Role
from kss.objects.notes import Notes
from kss.policy.resolution import load_policy
from kss.policy.settings import Settings

_IDLE_SECONDS = 0.2
_UPKEEP_SECONDS = 0.5
# A plugin that places whole groups evicts by rules of its own, and not through PostFilter.
_WITHOUT_EVICTIONS = {"KaiScheduler": {"actions": ["allocate"]}}


@dataclass(frozen=True)
class Action:
    """Something that was done to a pod, or in a dry run would have been."""

    verb: str
    pod: str
    node: str
    detail: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, (self.verb, self.pod, self.node, self.detail)))


def serve(
    context: str,
    settings: Settings | None = None,
    *,
    kubeconfig: Path | None = None,
    scheduler_name: str = "kss",
    allow_any_context: bool = False,
    preempt: bool = False,
    dry_run: bool = False,
    stop: Event | None = None,
    on_action: Callable[[Action], None] = print,
    say: Callable[[str], None] | None = None,
) -> None:
    """Bind the pods whose `schedulerName` is `scheduler_name`, until `stop` is set. It is for test clusters only.

    `say` hears "ready" once kss has caught up with the cluster, and of any trouble.
    """
    stop, say = stop or Event(), say or partial(print, file=sys.stderr, flush=True)
    require_test_context(context, "kss serve binds pods", allowed=allow_any_context)
    settings = _checked(settings or Settings(), preempt=preempt)
    client = Client(context, kubeconfig)
    settings = for_server(settings, server_version(client), opening := Notes())
    kinds = [PRIORITY_CLASS, *with_role(Role.SUPPORTING, Role.GANG, Role.WORKLOAD)]
    with Feed(client, kinds, say) as feed, closing(Writer(client, scheduler_name)) as writer:
        for kind in feed.forbidden:
            say(f"Context {context} may not list {kind.plural}, so pods are scheduled without them.")
        follower = Follower(feed.take(), settings, scheduler_name, preempts=preempt, warn=say)
        follower.world.notes.extend(opening)
        binder = Binder(follower, feed, writer, say)
        upkeep = _Upkeep(follower, None if dry_run else binder, say)
        say("ready")
        while not stop.is_set():
            upkeep.run_if_due()
            if evictions := follower.decide():
                _require(evictions, allowed=preempt)
                if not dry_run:
                    binder.evict(evictions)
            for each in evictions:
                on_action(Action("evict", each.placement.pod.key, each.placement.node, f"({each.reason})"))
            for placement in _pretend(follower) if dry_run else binder.bind_some():
                devices = f"GPU {','.join(map(str, placement.gpus))}" if placement.gpus else ""
                on_action(Action("bind", placement.pod.key, placement.node, devices))
            is_busy = next(binder.ready_units(), None) is not None
            follower.apply(feed.take(0 if is_busy else min(follower.seconds_to_next_timer, _IDLE_SECONDS)))


class _Upkeep:
    """What need not be done at every change."""

    def __init__(self, follower: Follower, binder: Binder | None, say: Callable[[str], None]) -> None:
        self._follower, self._binder, self._say = follower, binder, say
        self._due, self._said = 0.0, set[str]()

    def run_if_due(self) -> None:
        if time.monotonic() < self._due:
            return
        for note in self._follower.world.notes:
            if note.message not in self._said:
                self._said.add(note.message)
                self._say(f"warning: {note.message}")
        if self._binder:
            self._binder.mend_gangs()
            if (decisions := self._follower.decisions).has_passed:
                decisions.has_passed = not self._binder.report_pending()
        self._due = time.monotonic() + _UPKEEP_SECONDS


def _checked(settings: Settings, *, preempt: bool) -> Settings:
    """Refuse a bad policy before the cluster is reached, and turn off evictions that were not asked for."""
    enabled = {name for profile in load_policy(settings, Notes()).profiles for name in profile.enabled}
    args = dict(settings.plugin_args)
    for name in () if preempt else enabled.intersection(_WITHOUT_EVICTIONS):
        args[name] = {**args.get(name, {}), **_WITHOUT_EVICTIONS[name]}
    return replace(settings, plugin_args=args)


def _require(evictions: list[Eviction], *, allowed: bool) -> None:
    if not allowed:
        raise InputError(
            f"the policy wants to evict {evictions[0].placement.pod.key} ({evictions[0].reason}). "
            "Nothing was evicted. To let it, add --preempt."
        )


def _pretend(follower: Follower) -> list[Placement]:
    """Take the decisions as carried out, so that later ones build on them."""
    firsts = [next(iter(unit)) for unit in follower.outbox.units.values()]
    placements = {uid: placement for first in firsts for uid, placement in follower.outbox.take(first).items()}
    follower.sent.update(placements)
    return list(placements.values())
