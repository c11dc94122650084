"""An autoscaling sweep, for the terminal and as a page: who holds the SLO, and at what cost."""

from collections.abc import Iterator

from kss.experiments.sweep.estimates import Estimate
from kss.experiments.sweep.result import ServiceTerms, SweepResult, Verdict
from kss.report.autoscale_tables import describe_slo
from kss.report.costs import Point, attainment_against_cost, cost_headlines, money, unit_cost
from kss.report.incomplete import qualified
from kss.report.page import Block, Headline, Headlines, Page, Section, Text
from kss.report.table import Cell, Column, Table, number
from kss.report.terminal import counted
from kss.report.units import COUNT, share

_TERMS_SHOWN = 5
_RULE = "A setting holds if every seed meets the SLO, and the whole 95% interval (±) does."


def describe_sweep(result: SweepResult) -> str:
    return f"{counted(len(result.verdicts), 'setting')}, each with {result.verdicts[0].seeds:,} seeds."


def conclusions(result: SweepResult) -> Iterator[str]:
    verdicts, best = result.verdicts, result.cheapest
    yield from list(dict.fromkeys(_describe_terms(each) for run in result.runs for each in run.services))[:_TERMS_SHOWN]
    if best and best.cost_per_month:
        held = sum(verdict.outcome == "holds" for verdict in verdicts)
        yield (
            f"The SLO holds in {held:,} of {len(verdicts):,}. The cheapest is {_name(result, best)}, at "
            f"{money(best.currency)(best.cost_per_month.mean)} a month."
        )
    elif verdicts[0].attainment:
        nearest = f"{_name(result, verdicts[0])}, with {share(verdicts[0].attainment.mean)} in time"
        yield f"No setting holds the SLO. The nearest is {nearest}."
    else:
        yield "No setting could be judged: its runs failed, or a service got no requests."
    if unsure := [verdict for verdict in verdicts if verdict.outcome == "unsure"]:
        split = sum(verdict.seeds_held < verdict.seeds for verdict in unsure)
        causes = {"the seeds disagree": split, "the interval reaches below the target": len(unsure) - split}
        listed = ", and ".join(f"{cause} on {counted(count, 'setting')}" for cause, count in causes.items() if count)
        yield f"Unsure: {listed}. Use more seeds or a longer run, or leave more room."


def _describe_terms(terms: ServiceTerms) -> str:
    slo = describe_slo(terms.slo_seconds, terms.slo_time_to_first_token_seconds, terms.slo_time_between_tokens_seconds)
    loads = dict.fromkeys(
        "a trace" if load.source == "trace" else f"rates with a burstiness of {load.burstiness:g}"
        for load in terms.loads
    )
    return (
        f"The SLO of {terms.name} is that {terms.slo_target * 100:g}% of requests get {slo}. "
        f"Its load is made from {' and '.join(loads) or 'nothing'}."
    )


def verdict_table(result: SweepResult) -> Table:
    show = money(result.verdicts[0].currency)
    units = [unit_cost(_mean(each.cost_per_request), _mean(each.cost_per_million_tokens)) for each in result.verdicts]
    per = next((unit[1] for unit in units if unit), "a request")
    columns = [Column("#", COUNT), Column("Setting"), Column("SLO"), Column("Seeds"), Column("In time", share)]
    columns += [Column("±", number(2, scale=100)), Column("A month", show), Column(per.capitalize(), show)]
    rows: list[list[Cell]] = [
        [
            *(rank, _name(result, each), each.outcome, f"{each.seeds_held} of {each.seeds}"),
            *(_mean(each.attainment), each.attainment.ci95 if each.attainment else None, _mean(each.cost_per_month)),
            *(unit[0] if unit and unit[1] == per else None, _mean(each.mean_replicas)),
        ]
        for rank, (each, unit) in enumerate(zip(result.verdicts, units, strict=True), start=1)
    ]
    return Table([*columns, Column("Replicas", number(1))], rows, "Settings", _RULE)


def service_sweep_page(result: SweepResult, failed: Table) -> Page:
    blocks: list[Block] = [Headlines(list(_headlines(result))), *map(Text, conclusions(result))]
    points = [
        Point(
            each.outcome.capitalize(),
            str(rank),
            each.cost_per_month.mean,
            each.attainment.mean,
            each.attainment.ci95 or 0,
        )
        for rank, each in enumerate(result.verdicts, start=1)
        if each.attainment and each.cost_per_month
    ]
    if points:
        targets = {each.slo_target for each in result.verdicts if each.slo_target is not None}
        caption = "Each number is a row of the table. Bars are 95% intervals over the seeds."
        blocks.append(attainment_against_cost(points, targets, result.verdicts[0].currency, caption))
    sections = [
        Section("Verdict", [*blocks, verdict_table(result)]),
        Section("Failed runs", [failed] if failed.rows else []),
        Section("Warnings", [Text(note.message, warning=True) for note in result.notes]),
    ]
    subtitle = qualified(describe_sweep(result), result.unemulated)
    return Page(result.title, subtitle, [section for section in sections if section.blocks])


def _headlines(result: SweepResult) -> Iterator[Headline]:
    held = sum(verdict.outcome == "holds" for verdict in result.verdicts)
    yield Headline("Settings that hold the SLO", f"{held:,} of {len(result.verdicts):,}")
    if (best := result.cheapest) and best.attainment:
        yield Headline("The cheapest of them", share(best.attainment.mean), f"in time, with {_name(result, best)}")
        costs = map(_mean, (best.cost_per_month, best.cost_per_request, best.cost_per_million_tokens))
        yield from cost_headlines(best.currency, *costs)


def _name(result: SweepResult, verdict: Verdict) -> str:
    return f"{verdict.setting} ({verdict.policy})" if result.baseline else verdict.setting


def _mean(value: Estimate | None) -> float | None:
    return value.mean if value else None
