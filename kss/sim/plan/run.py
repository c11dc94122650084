"""`kss plan` as a function."""

from collections.abc import Sequence
from pathlib import Path

from kss.errors import InputError
from kss.files import check_folder
from kss.inputs.claimed_gpus import with_template_devices
from kss.objects.node import Node
from kss.objects.notes import Notes
from kss.objects.scenario import Scenario
from kss.policy.settings import Settings
from kss.sim.given import Inputs, as_scenario
from kss.sim.plan.copies import Unit, count_copies
from kss.sim.plan.losses import lose_each
from kss.sim.plan.result import PlanResult
from kss.sim.plan.sizing import fewest_nodes, settled

MAX_COPIES = 10_000


def plan(
    inputs: Inputs,
    settings: Settings | None = None,
    *,
    new_node: Inputs | None = None,
    fit: str | Path | None = None,
    max_copies: int = MAX_COPIES,
    lose: str | Sequence[str] = (),
    out: str | Path | None = None,
) -> PlanResult:
    """Schedule the input, then answer any of three questions.

    `new_node` (by default simon's `newNode`): how many such nodes place everything? The other two are asked with
    those added. `fit`: how many copies of this file's pods fit? `lose`: do the pods survive the loss of each `node`,
    `zone`, or value of a node label?
    """
    scenario, settings, notes = as_scenario(inputs), settings or Settings(), Notes()
    check_folder(out, "result.json", inputs=scenario.sources)
    (scenario, template), unit = _template(scenario, new_node), None if fit is None else Unit(fit, notes)
    if not (template or unit or lose):
        raise InputError("there is no question to answer. Give --fit POD.yaml, --new-node NODE.yaml or --lose node.")
    if not (template or scenario.nodes):
        raise InputError("there are no nodes in the input. Add a file of nodes with -f, or a template with --new-node.")
    if max_copies < 1:
        raise InputError(f"--max-copies: {max_copies} would count nothing. Write 1 or more.")
    new_nodes, fill = fewest_nodes(scenario, settings, template) if template else (None, settled(scenario, settings))
    scheduler, base = fill.scheduler, fill.result()
    scheduler.notes.extend(notes)
    _note_what_is_ignored(scenario, scheduler.notes)
    if (pending := fill.set_pending_aside()) and (unit or lose):
        scheduler.notes.unemulated(
            "PendingPods",
            "Some pods are pending already, and the answers leave them out. `kss apply` says why.",
            *pending,
        )
    resilience = [lose_each(fill.world, each) for each in dict.fromkeys([lose] if isinstance(lose, str) else lose)]
    copies = count_copies(fill, unit, max_copies) if unit else None
    result = PlanResult(
        settings=base.settings,
        summary=base.summary,
        new_nodes=new_nodes,
        copies=copies,
        resilience=resilience,
        notes=list(scheduler.notes),
    )
    if out is not None:
        result.save(out)
    return result


def _template(scenario: Scenario, given: Inputs | None) -> tuple[Scenario, Node | None]:
    if given is None and not (scenario.simon and scenario.simon.spec.new_node):
        return scenario, None
    source = scenario if given is None else as_scenario(given)
    nodes, where = (scenario.new_nodes, "newNode") if given is None else (source.nodes, "--new-node")
    if len(nodes) != 1:
        raise InputError(f"{where}: found {len(nodes):,} nodes where one template is needed. Give a file of one Node.")
    return with_template_devices(scenario, nodes[0], source.objects)


def _note_what_is_ignored(scenario: Scenario, notes: Notes) -> None:
    if scenario.simon and scenario.simon.spec.custom_config.model_fields_set - {"typical_pods_config"}:
        notes.add("plan schedules the pods as they are given. Of customConfig it uses only the seed and typical pods.")
    if any(pod.duration is not None for pod in scenario.pods):
        notes.add("plan makes room for all pods at once, whatever their times.")
