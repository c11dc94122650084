"""Karpenter's disruption: which nodes it removes of its own accord, in what order, and within which budgets."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest

from kss.controllers.nodes.karpenter.candidates import Candidate, Candidates
from kss.controllers.nodes.karpenter.consolidation import Command, consolidate, replacements_for
from kss.controllers.nodes.karpenter.pools import Pool
from kss.controllers.nodes.karpenter.rehearsal import Rehearsal
from kss.controllers.nodes.karpenter.slack import Slack
from kss.controllers.nodes.karpenter.state import State
from kss.controllers.nodes.machine import Machine
from kss.controllers.nodes.node_pool import Budget, Reason
from kss.controllers.timers import Alarm
from kss.objects.cron import next_firing

_SCAN_SECONDS = 10
_VALIDATION_SECONDS = 15
_MOST_NODES_AT_ONCE = 101


class Disruption:
    def __init__(self, state: State) -> None:
        self._state, self._fleet, self._clock = state, state.fleet, state.fleet.clock
        self._alarm = Alarm(self._clock, self._scan, _SCAN_SECONDS)
        self._candidates = Candidates(state, self._alarm)
        self._validating = False
        self._fleet.on_change.append(lambda: self._alarm.ring_by(self._clock.now))

    def _scan(self) -> None:
        if self._validating or not (command := self.find_command()):
            return
        if command.reason == "Drifted":
            self._carry_out(command)
        else:
            self._validating = True
            Alarm(self._clock, partial(self._validate, command)).move_to(self._clock.now + _VALIDATION_SECONDS)

    def find_command(self) -> Command | None:
        candidates = self._candidates.scan()
        empty, used = self._candidates.consolidatable(candidates)
        if empty := self._within_budgets(empty, "Empty"):
            return Command("Empty", _machines(empty))
        if command := next(self._drifted(candidates), None):
            return command
        allowed, slack = self._within_budgets(used, "Underutilized"), Slack(self._state)
        return self._several(allowed[:_MOST_NODES_AT_ONCE], slack) or next(self._singles(used, allowed, slack), None)

    def _drifted(self, candidates: Sequence[Candidate]) -> Iterator[Command]:
        state, drifted = self._state, [each for each in candidates if each.has_drifted]
        for each in sorted(drifted, key=lambda each: bool(self._fleet.workload_pods(each.machine))):
            is_bounded = state.templates[each.machine].spec.termination_grace_period is not None
            if (is_bounded or self._candidates.pods_may_go(each)) and self._within_budgets([each], "Drifted"):
                claims = replacements_for(state, [each.machine], consolidating=False)
                if claims is not None:
                    yield Command("Drifted", [each.machine], claims)

    def _several(self, allowed: Sequence[Candidate], slack: Slack) -> Command | None:
        """A binary search for the most nodes, from the front, that can go together."""
        best, low, high = None, 2, len(allowed)
        while low <= high:
            some = allowed[: (middle := (low + high) // 2)]
            if slack.might_absorb(some) and (command := consolidate(self._state, _machines(some))):
                best, low = command, middle + 1
            else:
                high = middle - 1
        return best

    def _singles(self, used: Sequence[Candidate], allowed: Sequence[Candidate], slack: Slack) -> Iterator[Command]:
        """The pools whose budgets allow a node to go take turns."""
        pools, rehearsal = dict.fromkeys(each.pool for each in allowed), Rehearsal(self._state)
        for each in chain.from_iterable(zip_longest(*([it for it in used if it.pool is pool] for pool in pools))):
            is_hopeful = each and slack.might_absorb_one(each) and rehearsal.might_work(each)
            if is_hopeful and (command := consolidate(self._state, [each.machine])):
                yield command

    def _within_budgets(self, candidates: Sequence[Candidate], reason: Reason) -> list[Candidate]:
        left = {pool: self._allowance(pool, reason) for pool in dict.fromkeys([each.pool for each in candidates])}
        chosen = []
        for each in candidates:
            if left[each.pool] > 0:
                left[each.pool] -= 1
                chosen.append(each)
        return chosen

    def _allowance(self, pool: Pool, reason: Reason) -> float:
        ready = [machine for machine in self._fleet.of_pool(pool.name) if not machine.booting]
        budgets = [each for each in pool.spec.disruption.budgets if reason in each.reasons or not each.reasons]
        allowed = min((each.allowed(len(ready)) for each in budgets if self._is_in_force(each)), default=math.inf)
        return allowed - sum(machine.leaving for machine in ready)

    def _is_in_force(self, budget: Budget) -> bool:
        if budget.schedule is None or budget.duration is None:
            return True
        began = next_firing(budget.schedule, self._fleet.api.start_date, self._clock.now - budget.duration)
        if began <= self._clock.now:
            self._alarm.ring_by(began + budget.duration)
        return began <= self._clock.now

    def _validate(self, proposed: Command) -> None:
        self._validating = False
        self._alarm.ring_by(self._clock.now)
        empty, used = self._candidates.consolidatable(self._candidates.scan())
        still = {each.machine: each for each in (empty if proposed.reason == "Empty" else used)}
        kept = [still[machine] for machine in proposed.machines if machine in still]
        machines = _machines(self._within_budgets(kept, proposed.reason))
        if proposed.reason == "Empty":
            self._carry_out(Command("Empty", machines))
        elif machines == proposed.machines:
            command = consolidate(self._state, machines)
            if command and len(command.replacements) == len(proposed.replacements):
                self._carry_out(command)

    def _carry_out(self, command: Command) -> None:
        """The replacements boot before any pod is evicted."""
        launched = [machine for claim in command.replacements if (machine := self._state.launch(claim))]
        if len(launched) < len(command.replacements):
            return
        ready_at = max((machine.ready_at for machine in launched), default=self._clock.now)
        reason = (
            "its node had drifted from its NodePool" if command.reason == "Drifted" else "its node was consolidated"
        )
        for machine in command.machines:
            self._fleet.cordon(machine)
            self._clock.at(ready_at, partial(self._state.terminate, machine, reason))


def _machines(candidates: Sequence[Candidate]) -> list[Machine]:
    return [each.machine for each in candidates]
