"""A short cut for the usual spread score: by host and by one of a few zones, as kube-scheduler's defaults have it.

A node's score then depends only on its zone and on how many peers it has. So each node gets one number for the two,
and only the few numbers that occur are scored.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import compress, cycle
from typing import Any

import numpy as np

from kss.framework import MAX_SCORE, Handle, Ints
from kss_plugins.kube.census import Census
from kss_plugins.kube.domains import NO_DOMAIN, Domains
from kss_plugins.kube.node_memo import NodeMemo
from kss_plugins.kube.spread_rules import Rule, Scope, SpreadRules

_MOST_CODES = 64

_Lookup = Callable[[Any], int]


class HostAndZone:
    def __init__(self, handle: Handle, spread: SpreadRules) -> None:
        self._spread, self._census = spread, handle.shared(Census)
        self._layouts = NodeMemo(handle.cluster, self._lay_out)

    def weighted_scores(self, host: Rule, zone: Rule, rows: Ints, weight: int) -> Ints | None:
        """What scoring and normalising by the two rules would give. None if there is no short cut."""
        if (layout := self._layouts[host.scope, zone.scope]) is None:
            return None
        zones, nodes = layout
        codes = self._census.sums(host.peers, nodes)[1:].take(rows)
        occurs = np.bincount(codes).astype(np.bool_).tobytes()
        if len(occurs) > _MOST_CODES:
            return None
        in_zones = self._census.sums(zone.peers, zones).tolist()
        in_zones[NO_DOMAIN] = None
        raw: list[int] = []
        for by_peers_in_zone in _raw_scores(occurs, nodes.step, len(rows), host.max_skew, zone.max_skew):
            raw += map(by_peers_in_zone, in_zones)
        found = sorted(compress(raw, occurs))
        highest, both = found[-1], found[-1] + found[0]
        if not highest:
            return None
        scores: Ints = np.array([MAX_SCORE * (both - each) // highest * weight for each in raw]).take(codes)
        return scores

    def _lay_out(self, scopes: tuple[Scope, Scope]) -> tuple[Domains, Domains] | None:
        """The zones, and a domain for each row whose sum is its code: its peers times the zones, plus its own zone."""
        hosts, zones = map(self._spread.domains.__getitem__, scopes)
        if not (scopes[0].by_node and hosts.cover_all) or scopes[0].needed_keys or scopes[1].by_node:
            return None
        if zones.size > _MOST_CODES:
            return None
        ids = np.arange(1, len(zones.ids) + 1)
        return zones, Domains(ids, ids, {}, True, np.append(0, zones.ids), zones.size)


@lru_cache(maxsize=256)
def _raw_scores(occurs: bytes, width: int, hosts: int, host_skew: int, zone_skew: int) -> list[_Lookup]:
    """For each count of peers on a host, the raw score by the count in its zone. A node with no zone has None."""
    zones = len(set(compress(cycle(range(width)), occurs)))
    on_hosts = (peers * math.log(hosts + 2) + (host_skew - 1.0) for peers in range((len(occurs) - 1) // width + 1))
    return [_plus_zone(of_host, math.log(zones + 2), zone_skew - 1.0) for of_host in on_hosts]


@lru_cache(maxsize=256)
def _plus_zone(of_host: float, weight: float, base: float) -> _Lookup:
    return lru_cache(1024)(lambda peers: int(of_host + (0 if peers is None else peers * weight + base) + 0.5))
