"""A Karpenter NodePool, as the offerings of the catalogue that it may launch."""

from collections.abc import Iterable, Mapping, Sequence

from kss.controllers.nodes.karpenter.requirements import ANY, Requirements, are_met, requirements_of
from kss.controllers.nodes.machine import Machine
from kss.controllers.nodes.node_pool import NODE_POOL, NODES, NodePool, NodePoolSpec
from kss.controllers.nodes.offerings import Offering
from kss.errors import suggest
from kss.objects.documents import Objects, Source
from kss.objects.keys import HOSTNAME, ZONE
from kss.objects.notes import Notes
from kss.objects.own_kinds import note_unread_fields
from kss.objects.quantity import PODS, amounts

_MEND = "Loosen it, or add types or their labels."


class Pool:
    def __init__(self, manifest: NodePool, source: Source, catalog: Sequence[Offering], notes: Notes) -> None:
        self.name, self.spec = manifest.name, manifest.spec
        self.limits = amounts(self.spec.limits)
        template, where = self.spec.template, source.at("template", "spec", "requirements")
        self.taints = template.spec.taints
        self.has_soft_taints = any(taint.effect == "PreferNoSchedule" for taint in self.taints)
        labels = template.metadata.labels | {NODE_POOL: self.name}
        self.requirements = requirements_of(labels, template.spec.requirements)
        resources = {NODES, PODS, *(name for each in catalog for name in each.capacity)}
        for name in sorted(self.limits.keys() - resources):
            advice = suggest(name, resources)
            notes.add(f"{source.at('limits')}: no instance type has {name}, so it limits nothing. {advice}")
        zones = [{ZONE: zone} for zone in self.requirements.get(ZONE, ANY).listed or ()] or [{}]
        # A label of the template never overrides a type's own, with which it has to agree.
        self.catalog = [
            each.in_pool(self.name, {**labels, **zone, **each.node.labels}, self.taints, template.metadata.annotations)
            for each in catalog
            for zone in ([{}] if ZONE in each.node.labels else zones)
        ]
        self.machine_keys = frozenset(key for each in self.catalog for key in each.node.labels) - {HOSTNAME}
        """The labels that come with an offering. Karpenter itself sets any other that is required of a node."""
        self.offerings = sorted(self.catalog, key=lambda offering: offering.preference)
        """In the order of preference for a launch."""
        for key, values in self.requirements.items():
            if key not in self.machine_keys:
                notes.add(f"{where}: no instance type has the label {key}, so every type is taken to meet this.")
            self.offerings = self.meeting({key: values}, self.offerings)
            if not self.offerings or values.is_impossible:
                raise where.error(f"too few instance types of the InstanceCatalog meet the one on {key}. {_MEND}")
        if self.too_few_values(self.offerings):
            raise where.error(f"too few instance types of the InstanceCatalog meet minValues. {_MEND}")
        self._labelled: dict[tuple[object, ...], Offering] = {}

    def room(self, machines: Iterable[Machine]) -> dict[str, int]:
        """What is left of each limit beside some machines."""
        own = [machine for machine in machines if machine.pool == self.name] if self.limits else []
        return {name: most - sum(charge(each.capacity, name) for each in own) for name, most in self.limits.items()}

    def has_room_for(self, count: int, machines: Iterable[Machine]) -> bool:
        """Whether its limits allow this many more nodes, of any type."""
        room = self.room(machines)
        return all(count * charge(each.capacity, name) <= room[name] for name in room for each in self.offerings)

    def meeting(self, requirements: Requirements, offerings: Iterable[Offering]) -> list[Offering]:
        own = {key: values for key, values in requirements.items() if key in self.machine_keys}
        return [each for each in offerings if are_met(own, each.node.labels)] if own else list(offerings)

    def too_few_values(self, offerings: Sequence[Offering]) -> str | None:
        """A label whose `minValues` these offerings do not reach."""
        for rule in self.spec.template.spec.requirements:
            is_bound = rule.min_values and rule.key in self.machine_keys
            if is_bound and len({each.node.labels.get(rule.key) for each in offerings} - {None}) < rule.min_values:
                return rule.key
        return None

    def domains(self, key: str) -> list[str]:
        """The values that the pool allows for a label. As upstream, those of types that it cannot launch count too."""
        allowed = self.requirements.get(key, ANY)
        if allowed.listed is not None or key not in self.machine_keys:
            return list(allowed.listed or ())
        return [value for each in self.catalog if (value := each.node.labels.get(key)) and allowed.allows(value)]

    def chosen_labels(self, requirements: Requirements) -> dict[str, str]:
        """The labels that Karpenter sets itself, each to the first value left."""
        free = ((key, values) for key, values in requirements.items() if key not in self.machine_keys)
        return {key: values.listed[0] for key, values in free if values.listed and key != HOSTNAME}

    def labelled(self, offering: Offering, labels: Mapping[str, str]) -> Offering:
        if not labels:
            return offering
        if (key := (offering, *labels.items())) not in self._labelled:
            self._labelled[key] = offering.in_pool(self.name, labels, self.taints, offering.node.annotations)
        return self._labelled[key]


def charge(capacity: Mapping[str, int], limit: str) -> int:
    """What a node counts against one of its pool's limits."""
    return 1 if limit == NODES else capacity.get(limit, 0)


def note_what_is_not_emulated(spec: NodePoolSpec, source: Source, objects: Objects, notes: Notes) -> None:
    note_unread_fields(spec, source, notes)
    claim, where = spec.template.spec, source.at("template", "spec")
    if claim.startup_taints:
        advice = "Count the time until they go in bootTime."
        notes.unemulated("startupTaints", f"{where.at('startupTaints')}: these are not emulated. {advice}")
    if (node_class := claim.node_class_ref) and objects.documents(node_class.group, node_class.kind):
        notes.unemulated(
            node_class.kind,
            f"{where.at('nodeClassRef')}: the {node_class.kind} is not read. Put its zones, disk and kubelet "
            "reservations in the InstanceCatalog.",
        )
