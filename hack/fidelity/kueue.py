"""Compare kss with what Kueue did with seeded random histories, or print such histories.

An answer is a line of JSON: the history's `seed`, and `jobs` with each one's admissions and last message. `until` is
the time from which nothing is compared, if Kueue's course is then chance, or it `circles`, or it overbooks a rack.
"""

import argparse
import gzip
import json
import math
from typing import Any

import kss
from hack.benchmarks.measure import ROOT
from hack.fidelity.kueue_cases import History, Json
from kss.objects.documents import Document, Source


def recorded() -> list[Json]:
    with gzip.open(ROOT / "tests/controllers/kueue/recorded.jsonl.gz") as lines:
        return [json.loads(line) for line in lines]


def events(admissions: list[Json], until: float) -> list[list[Any]]:
    """Each start with its pod sets, and each end with its reason. Those that last no time are left out."""
    found: list[list[Any]] = []
    for each in admissions:
        end = math.inf if each["ended"] is None else each["ended"]
        if each["admitted"] < end:
            found += [[each["admitted"], *map(_pod_set, each["podSets"])], [end, each["reason"]]]
    return [event for event in found if event[0] < until]


def differences(answer: Json) -> list[str]:
    result = kss.replay(kss.load([Document(body, Source("generated")) for body in History(answer["seed"]).objects]))
    until = math.inf if answer["until"] is None else answer["until"]
    found = []
    for job in json.loads(result.model_dump_json(include={"workloads"}))["workloads"]:
        wanted = answer["jobs"][job["name"]]
        if (ours := events(job["admissions"], until)) != wanted["events"]:
            found.append(f"{job['name']}: Kueue has {wanted['events']}, and kss {ours}")
        elif wanted["message"] not in (None, job["message"]):
            found.append(f"{job['name']}: Kueue says {wanted['message']!r}, and kss {job['message']!r}")
    if len(result.workloads) != len(answer["jobs"]):
        found.append("jobs are missing")
    if (answer["circles"] or until == math.inf) and answer["circles"] != ("PreemptionLoop" in result.unemulated):
        found.append(f"only {'Kueue' if answer['circles'] else 'kss'} preempts in a circle")
    return found


def _pod_set(pod_set: Json) -> str:
    flavors = (f"{resource}={flavor}" for resource, flavor in sorted(pod_set["flavors"].items()))
    domains = sorted(f"{'/'.join(each['values'])}:{each['count']}" for each in pod_set["domains"])
    return " ".join((pod_set["name"], str(pod_set["count"]), *flavors, *domains))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--print", type=int, nargs="+", metavar="SEED", help="print these as Lists, one a line")
    seeds = parser.parse_args().print
    for seed in seeds or ():
        print(json.dumps({"apiVersion": "v1", "kind": "List", "items": History(seed).objects}))
    if not seeds:
        answers = recorded()
        differing = {answer["seed"]: found[0] for answer in answers if (found := differences(answer))}
        for seed, words in differing.items():
            print(f"{seed}: {words}")
        print(f"{len(answers) - len(differing):,} of {len(answers):,} histories agree.")


if __name__ == "__main__":
    main()
