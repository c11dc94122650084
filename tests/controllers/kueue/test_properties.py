"""What must hold of any history, checked on seeded random ones from the results alone."""

import math
import random
from collections import Counter, defaultdict
from functools import cache
from graphlib import TopologicalSorter
from itertools import product

import pytest

from kss.controllers.kueue import assigner, ceiling
from tests.controllers.kueue.manifests import (
    GPU,
    KUEUE,
    RACK,
    configuration,
    groups,
    job,
    kueue,
    node,
    queue,
    racks,
    replay,
    spans,
    starts,
)

SEEDS = range(14)
PARENTS = {"a": "left", "b": "left", "c": "right", "d": "top", "left": "top", "right": "top"}
FLAVORS = ("gpu", "spot")
CIRCLES = {4, 8, 13, 21}
"""The seeds below 22 with which the real Kueue preempts in a circle."""


def random_quota(draw):
    quota = {"nominalQuota": draw.randint(0, 8)}
    if draw.random() < 0.3:
        quota["borrowingLimit"] = draw.randint(0, 6)
    if draw.random() < 0.2:
        quota["lendingLimit"] = draw.randint(0, quota["nominalQuota"])
    return quota


def random_policies(draw):
    reclaim = draw.choice(["Never", "LowerPriority", "Any", "Any"])
    within = draw.choice(["Never", "LowerPriority", "LowerOrNewerEqualPriority"])
    borrow = {"policy": "LowerPriority" if reclaim != "Never" and draw.random() < 0.3 else "Never"}
    scan = {key: draw.choice(["MayStopSearch", "TryNextFlavor"]) for key in ("whenCanBorrow", "whenCanPreempt")}
    return {
        "preemption": {"reclaimWithinCohort": reclaim, "withinClusterQueue": within, "borrowWithinCohort": borrow},
        "flavorFungibility": scan,
        "queueingStrategy": "StrictFIFO" if draw.random() < 0.2 else "BestEffortFIFO",
        "fairSharing": {"weight": draw.choice([0, 1, 1, 2])},
    }


@cache
def history(seed):
    """A third each have fair sharing, a topology, or neither. Returns the objects and each node's quotas."""
    draw, is_fair, has_topology = random.Random(seed), seed % 3 == 1, seed % 3 == 2
    flavors = FLAVORS[: 1 if has_topology else draw.randint(1, 2)]
    quotas = {name: {flavor: random_quota(draw) for flavor in flavors} for name in PARENTS}
    parents = PARENTS if seed % 2 else dict.fromkeys(PARENTS, "top")
    objects = [configuration(fairSharing={})] * is_fair
    if has_topology:
        objects += [*racks(), *(node(f"n{number}", draw.choice([2, 4]), rack=f"r{number % 3}") for number in range(8))]
    else:
        objects += [kueue("ResourceFlavor", flavor) for flavor in flavors] + [node("big", 200)]
    for name, parent in parents.items():
        if len(name) > 1:
            objects.append(kueue("Cohort", name, parentName=parent, resourceGroups=groups(**quotas[name])))
        else:
            objects += queue(name, cohortName=parent, resourceGroups=groups(**quotas[name]), **random_policies(draw))
    for number in range(30):
        required = {f"{KUEUE}/podset-required-topology": RACK} if has_topology and number % 2 else {}
        shape = {"priority": draw.randint(0, 2), "gpus": draw.randint(1, 2), "annotations": required}
        times = {"at": 10 * number, "seconds": draw.randint(50, 300) + number / 64}
        objects.append(job(f"j{number}", draw.choice("abcd"), draw.randint(1, 4), **shape, **times))
    return objects, quotas, parents


@cache
def outcome(seed):
    return replay(history(seed)[0])


def jobs_of(seed):
    return {body["metadata"]["name"]: body["spec"] for body in history(seed)[0] if body["kind"] == "Job"}


def held_at(result, time):
    for workload in result.workloads:
        for each in workload.admissions:
            if each.admitted <= time < (math.inf if each.ended is None else each.ended):
                yield workload, each.pod_sets[0]


@pytest.mark.parametrize("seed", SEEDS)
def test_no_queue_passes_its_limit_and_no_cohort_its_total(seed):
    (_, quotas, parents), result, specs = history(seed), outcome(seed), jobs_of(seed)

    def offered_and_taken(name, flavor, usage):
        """What a node lends to its parent and takes from it, after checking its own limit."""
        quota = quotas.get(name, {}).get(flavor, {"nominalQuota": 0})
        below = [offered_and_taken(child, flavor, usage) for child, parent in parents.items() if parent == name]
        total = quota["nominalQuota"] + sum(offered for offered, _ in below)
        used = usage[name, flavor] + sum(taken for _, taken in below)
        assert used <= total + (0 if name == "top" else quota.get("borrowingLimit", math.inf))
        kept = max(0, total - quota.get("lendingLimit", math.inf))
        return total - kept, max(0, used - kept)

    times = {each.admitted for workload in result.workloads for each in workload.admissions}
    assert times
    for time, flavor in product(times, FLAVORS):
        usage = Counter()
        for workload, pod_set in held_at(result, time):
            gpus = specs[workload.name]["template"]["spec"]["containers"][0]["resources"]["limits"][GPU]
            usage[workload.cluster_queue, pod_set.flavors[GPU]] += gpus * pod_set.count
        offered_and_taken("top", flavor, usage)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_pods_of_a_job_run_all_or_none_and_only_while_it_is_admitted(seed):
    result, specs = outcome(seed), jobs_of(seed)
    for time in {stint.start for stint in result.stints} | {stint.end for stint in result.stints} - {math.inf}:
        running = Counter(stint.pod.owner.name for stint in result.stints if stint.start <= time < stint.end)
        assert running == {workload.name: specs[workload.name]["parallelism"] for workload, _ in held_at(result, time)}


@pytest.mark.parametrize("seed", SEEDS[2::3])
def test_a_required_topology_is_never_broken(seed):
    rack_of = {
        body["metadata"]["name"]: body["metadata"]["labels"][RACK]
        for body in history(seed)[0]
        if body["kind"] == "Node"
    }
    used = {}
    for stint in outcome(seed).stints:
        if f"{KUEUE}/podset-required-topology" in stint.pod.annotations:
            used.setdefault((stint.pod.owner.name, stint.start), set()).add(rack_of[stint.node])
    assert {len(each) for each in used.values()} == {1}


@pytest.mark.parametrize("seed", sorted(set(SEEDS) - CIRCLES))
def test_preemption_does_not_cycle(seed):
    result, victims = outcome(seed), defaultdict(lambda: defaultdict(set))
    assert result.unemulated == []
    for workload in result.workloads:
        for each in workload.admissions:
            assert each.ended > each.admitted
            if each.preemptor:
                victims[each.ended][each.preemptor].add(f"default/{workload.name}")
    for graph in victims.values():
        assert list(TopologicalSorter(graph).static_order())  # It raises if there is a cycle.


@pytest.mark.parametrize("seed", sorted(CIRCLES))
def test_where_kueue_preempts_in_a_circle_the_run_says_so_and_ends(seed):
    result = outcome(seed)
    assert result.unemulated == ["PreemptionLoop"]
    assert {each.admissions[-1].reason for each in result.workloads if each.admissions} == {"Finished"}


def test_a_circle_is_left_where_kueue_would_leave_it_by_chance():
    """At 140 s, two cohorts have the same share. While the victim is taken from one of them, it comes straight back."""
    early = [body for body in history(13)[0] if body["kind"] != "Job" or int(body["metadata"]["name"][1:]) <= 14]
    result = replay(early)
    assert (result.unemulated, starts(result)["j14"][0]) == ([], 140)


def test_the_histories_hold_every_kind_of_preemption():
    reasons = {reason for seed in SEEDS for each in spans(outcome(seed)).values() for _, _, reason in each}
    assert reasons >= {"InClusterQueue", "InCohortReclamation", "InCohortReclaimWhileBorrowing", "InCohortFairSharing"}


@pytest.mark.parametrize("seed", SEEDS)
def test_passing_over_hopeless_heads_changes_no_admission(seed, monkeypatch):
    quick = outcome(seed)
    for module in (assigner, ceiling):
        monkeypatch.setattr(module, "ceiling", lambda *_: math.inf)
    assert [each.admissions for each in replay(history(seed)[0]).workloads] == [
        each.admissions for each in quick.workloads
    ]
