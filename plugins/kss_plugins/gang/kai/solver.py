"""KAI's search for victims. It solves ever larger parts of a job, and keeps the victims of each for the next."""

from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from itertools import chain, islice

from kss.framework import Pod
from kss_plugins.gang.kai.budget import Budget
from kss_plugins.gang.kai.jobs import Step, step_of
from kss_plugins.gang.kai.room import Room
from kss_plugins.gang.kai.scenarios import Generator, Scenarios
from kss_plugins.gang.kai.subgroups import Leaf
from kss_plugins.gang.kai.trial import Solution, Trial
from kss_plugins.gang.kai.victims import Victim


class _OutOfBudget(Exception):
    pass


class Solver:
    """A search that outgrows its budget starts again, for the whole job at once."""

    def __init__(
        self,
        trial: Trial,
        victims: Callable[[Container[Pod]], Iterable[Victim]],
        is_shielded: Callable[[Victim], bool],
        budget: Budget,
    ) -> None:
        assert trial.job.step
        self._trial = trial
        self._whole = trial.job.step
        self._size = sum(map(len, self._whole.pods.values()))
        self._victims = victims
        self._is_shielded = is_shielded
        self._room = Room(trial.handle, trial.handle.cluster.table.free_gpu_milli.copy())
        self._tried: set[tuple[int, int, frozenset[Pod], frozenset[Pod]]] = set()
        self._earlier: Sequence[Victim] = ()
        """The victims of the largest part that has been solved."""
        self._budget = budget
        self._work_left = budget.for_parts()
        self._work_done = 0
        self.was_cut_short = False
        self.gave_up = False

    def solve(self) -> Solution | None:
        """The solution is left in the trial's attempt."""
        if (solution := self._search()) is None:
            self._budget.charge(self._work_done)
        return solution

    def _search(self) -> Solution | None:
        with suppress(_OutOfBudget):
            if self._size < self._budget.largest_trial:
                return self._solve_in_parts(Scenarios.node_local) or self._solve_in_parts(Scenarios.multi_node)
        self.was_cut_short, self._work_left, self._earlier = True, self._budget.for_the_whole(), ()
        with suppress(_OutOfBudget):
            return self._solve_part(Scenarios.multi_node, self._size)
        self.gave_up = True
        return None

    def _solve_in_parts(self, generator: Generator) -> Solution | None:
        """The part doubles until it fails, and then the gap is halved until none is left."""
        self._earlier = ()
        solved, failed = 0, None
        while (size := max(2 * solved, 1) if failed is None else (solved + failed) // 2) > solved and size < self._size:
            start = self._trial.attempt.checkpoint()
            if solution := self._solve_part(generator, size):
                self._trial.attempt.rollback(start)
                solved, self._earlier = size, solution.recorded
            else:
                failed = size
        return self._solve_part(generator, self._size) if solved or self._size == 1 else None

    def _solve_part(self, generator: Generator, size: int) -> Solution | None:
        trial, step, earlier = self._trial, self._part(size), self._earlier
        room = self._room.plus((victim.rows, victim.gpu_milli) for victim in earlier)
        counted = Room(trial.handle, trial.books.free_gpu_milli()).plus((each.rows, each.counted) for each in earlier)
        recorded = frozenset(chain.from_iterable(victim.pods for victim in earlier))
        candidates, rows = self._victims(recorded), trial.rows_in_play(earlier)
        scenarios = Scenarios(trial.handle.cluster, trial.job, step, earlier, counted, candidates, rows)
        for scenario in scenarios.all_of(generator):
            victims = [*earlier, *scenario]
            added = list(chain.from_iterable(victim.pods for victim in scenario))
            key, work = (size, len(added), recorded, frozenset(added)), size + len(recorded.union(added))
            self._spend(1)
            if not victims or key in self._tried:
                continue
            freed = ((victim.rows, victim.gpu_milli) for victim in scenario)
            if any(map(self._is_shielded, victims)) or trial.is_hopeless(step, victims, room.plus(freed)):
                self._tried.add(key)
                continue
            if not self.was_cut_short and work > self._budget.largest_trial:
                raise _OutOfBudget
            if solution := trial.play(step, victims):
                return solution
            self._tried.add(key)
            self._spend(work)
        return None

    def _part(self, size: int) -> Step:
        if size == self._size:
            return self._whole
        pods: dict[Leaf, list[Pod]] = {}
        for leaf, pod in islice(((leaf, pod) for leaf, own in self._whole.pods.items() for pod in own), size):
            pods.setdefault(leaf, []).append(pod)
        return step_of(pods, self._trial.job.sizes)

    def _spend(self, work: int) -> None:
        self._work_left -= work
        self._work_done += work
        if self._work_left < 0:
            raise _OutOfBudget
