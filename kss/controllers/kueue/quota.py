"""The tree of cohorts and queues, and what each may use of a flavor's resource."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from kss.objects.kueue.queues import QuotaSpec
from kss.objects.quantity import from_thousandths, parse_quantity, thousandths

FlavorResource = tuple[str, str]
Usage = Mapping[FlavorResource, int]

Share = tuple[bool, float]
"""Sorts as Kueue compares dominant resource shares: a node of weight 0 that borrows is above every other."""

_MOST_SUMS = 16


class UsedBelow(dict[int, int]):
    """For any priority, what the admitted workloads of a lower one use. A sum that was asked for is kept up to date."""

    def __init__(self) -> None:
        self._by_priority: dict[int, int] = {}

    def __missing__(self, priority: int) -> int:
        if len(self) >= _MOST_SUMS:
            self.clear()
        self[priority] = total = sum(amount for level, amount in self._by_priority.items() if level < priority)
        return total

    def count(self, priority: int, amount: int) -> None:
        self._by_priority[priority] = self._by_priority.get(priority, 0) + amount
        for level in self:
            if level > priority:
                self[level] += amount


class Quota:
    """One node's quota and usage for one resource of one flavor."""

    def __init__(self, resource: str, parent: "Quota | None") -> None:
        self.resource = resource
        self.parent = parent
        self.root: Quota = parent.root if parent else self
        self.nominal = 0
        self.borrowing_limit: int | None = None
        self.lending_limit: int | None = None
        self.subtree = 0
        """The nominal quota, and what the children lend."""
        self.kept = 0
        """The part of `subtree` that a lending limit keeps from the parent."""
        self.used = 0
        """For a cohort, only what its children use beyond what they keep."""
        self.used_below = UsedBelow()

    def available(self) -> int:
        """What can be had without preemption. It is negative where usage has passed the quota."""
        if (parent := self.parent) is None:
            return self.subtree - self.used
        used, kept = self.used, self.kept
        above = parent.available() if parent.parent else parent.subtree - parent.used
        if self.borrowing_limit is not None:
            allowed = self.subtree + self.borrowing_limit - (used if used > kept else kept)
            if allowed < above:
                above = allowed
        return above + kept - used if kept > used else above

    def capacity(self) -> int:
        """What could be had if nothing ran anywhere."""
        if self.parent is None:
            return self.subtree
        most = self.kept + self.parent.capacity()
        return most if self.borrowing_limit is None else min(most, self.subtree + self.borrowing_limit)

    def kept_unused(self) -> int:
        return self.kept - self.used if self.kept > self.used else 0


class _Quotas(dict[FlavorResource, Quota]):
    """A node has quota 0 of whatever it does not list."""

    def __init__(self, parent: "QuotaNode | None") -> None:
        self._parent = parent

    def __missing__(self, key: FlavorResource) -> Quota:
        self[key] = quota = Quota(key[1], self._parent.quotas[key] if self._parent else None)
        return quota


class QuotaNode:
    """A cohort or a ClusterQueue."""

    def __init__(self, name: str, spec: QuotaSpec, parent: "QuotaNode | None") -> None:
        self.name = name
        self.parent = parent
        self.ancestors: tuple[QuotaNode, ...] = (parent, *parent.ancestors) if parent else ()
        self.root: QuotaNode = parent.root if parent else self
        self.children: list[QuotaNode] = []
        """Cohorts, then the active queues. An inactive queue still lends, but takes no other part."""
        self.weight = float(parse_quantity(spec.fair_sharing.weight))
        self.quotas = _Quotas(parent)
        self._share: Share | None = None
        for group in spec.resource_groups:
            for flavor in group.flavors:
                for given in flavor.resources:
                    quota = self.quotas[flavor.name, given.name]
                    quota.nominal = quota.subtree = _amount(given.name, given.nominal_quota) or 0
                    quota.borrowing_limit = _amount(given.name, given.borrowing_limit)
                    quota.lending_limit = _amount(given.name, given.lending_limit)

    def lend(self) -> None:
        """Hand the parent its part of the quota. Call it once, after all children have."""
        for quota in self.quotas.values():
            if quota.parent is not None:
                if quota.lending_limit is not None:
                    quota.kept = max(0, quota.subtree - quota.lending_limit)
                quota.parent.subtree += quota.subtree - quota.kept

    @cached_property
    def height(self) -> int:
        return max((child.height + 1 for child in self.children), default=0)

    @cached_property
    def lendable(self) -> Mapping[str, int]:
        """The capacity for each resource, summed over flavors: what the children's shares are shares of."""
        total: dict[str, int] = {}
        for key in list(self.root.quotas):
            total[key[1]] = total.get(key[1], 0) + self.quotas[key].capacity()
        return total

    def add(self, usage: Usage, sign: int = 1) -> None:
        quotas = self.quotas
        for key, amount in usage.items():
            quota: Quota | None = quotas[key]
            amount *= sign
            while quota is not None:
                before, kept = quota.used, quota.kept
                quota.used = before + amount
                if kept:
                    amount = max(quota.used, kept) - max(before, kept)
                quota = quota.parent
        self._share = None
        for ancestor in self.ancestors:
            ancestor._share = None

    def borrows(self, keys: Iterable[FlavorResource]) -> bool:
        for key in keys:
            quota = self.quotas[key]
            if quota.used > quota.subtree:
                return True
        return False

    def borrowing_height(self, key: FlavorResource, amount: int) -> tuple[int, bool]:
        """The height of the lowest subtree whose quota holds so much more, and whether that is below the root."""
        node = self
        while node.parent is not None:
            quota = node.quotas[key]
            if quota.used + amount <= quota.subtree:
                return node.height, True
            amount -= quota.kept_unused()
            node = node.parent
        return node.height, False

    def share(self) -> Share:
        """What it borrows of its dominant resource, in thousandths of what there is to borrow, over its weight."""
        if self._share is None:
            self._share = self._compute_share()
        return self._share

    def _compute_share(self) -> Share:
        if self.parent is None:
            return False, 0.0
        borrowed: dict[str, int] = {}
        for (_, resource), quota in self.quotas.items():
            if quota.used > quota.subtree:
                borrowed[resource] = borrowed.get(resource, 0) + quota.used - quota.subtree
        ratio, lendable = 0.0, self.parent.lendable
        for resource, amount in borrowed.items():
            if lendable.get(resource):
                ratio = max(ratio, amount * 1000.0 / lendable[resource])
        return (False, ratio / self.weight) if self.weight else (ratio > 0, ratio)


def _amount(resource: str, quantity: str | None) -> int | None:
    return None if quantity is None else from_thousandths(resource, thousandths(quantity))
