"""Fitting a pod to a node whose cards differ: under HAMi, with MIG slices, or with several kinds of GPU."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from kss.cluster.node_info import NodeInfo
from kss.objects import hami
from kss.objects.cards import CLAIMED, WHOLE_GPU, Card, Share
from kss.objects.gpu import GpuRequest
from kss.objects.pod import Pod


@dataclass(slots=True)
class _Load:
    """What HAMi counts of a card."""

    index: int
    card: Card
    memory_mib: int = 0
    cores: int = 0
    sharers: int = 0

    def add(self, share: Share) -> Share:
        self.memory_mib += share.memory_mib
        self.cores += share.cores
        self.sharers += 1
        return share

    def takes(self, part: hami.Part, policy: Sequence[str]) -> bool:
        card = self.card
        wants_it_alone = part.cores == card.cores == 100 or "mutex" in policy
        is_taken_alone = self.cores == card.cores > 0
        return (
            self.sharers < (1 if wants_it_alone else card.sharers)
            and self.memory_mib + part.memory_on(card) <= card.memory_mib
            and self.cores + part.cores <= card.cores
            and not is_taken_alone
        )

    def fullness_with(self, part: hami.Part) -> float:
        card = self.card
        used = (self.sharers + 1, self.cores + part.cores, self.memory_mib + part.memory_on(card))
        return sum(it / (size or 1) for it, size in zip(used, (card.sharers, card.cores, card.memory_mib), strict=True))


def open_cards(request: GpuRequest, node: NodeInfo) -> list[int]:
    """The cards that are offered as `nvidia.com/gpu` and that the request accepts, whatever their load."""
    cards = node.gpu.cards
    is_mixed = len({card.model for card in cards}) > 1
    return [
        index
        for index, card in enumerate(cards)
        if not (card.resource or card.is_cordoned)
        and card.memory_mib >= request.min_memory_mib
        and request.accepts_model((is_mixed and card.model) or node.gpu.model)
        and (request.wishes is None or not node.gpu.hami or request.wishes.accepts(card))
    ]


def fit_cards(pod: Pod, node: NodeInfo, first: Sequence[int] = (), *, idle: bool = False) -> list[Share] | None:
    """The pod's shares of the open cards, if they have room, or would have if `idle`. `first` are preferred."""
    request = pod.gpu
    usable = [index for index in open_cards(request, node) if not request.indices or index in request.indices]
    if request.parts and node.gpu.hami:
        loads = {index: _Load(index, node.gpu.cards[index]) for index in usable}
        for share in () if idle else _shares_on(node):
            if share.card in loads:
                loads[share.card].add(share)
        return _fit_parts(pod, list(loads.values()), first)
    free = (WHOLE_GPU,) * node.gpu.devices if idle else node.gpu_free
    wanted = (_plain_share(request, node, index) for index in usable)
    fitting = [share for share in wanted if share.milli <= free[share.card]]
    fitting.sort(key=lambda share: (share.card not in first, free[share.card]))
    return sorted(fitting[: request.devices]) if len(fitting) >= request.devices else None


def held_cards(pod: Pod, node: NodeInfo) -> list[Share]:
    """The shares of a pod that is on the node whether it fits or not: as the input records them, if it does."""
    cards, request = node.gpu.cards, pod.gpu
    if pod.node_name == node.name and (allocated := pod.annotations.get(hami.ALLOCATED)):
        index_of = {card.uuid: index for index, card in enumerate(cards)}
        held = hami.held_cards(allocated)
        indices = [index_of.get(each.uuid, -1) for each in held]
        if held and -1 not in indices and pod.held_gpus in ((), tuple(indices)):
            return [_hami_share(at, cards[at], it.memory_mib, it.cores) for at, it in zip(indices, held, strict=True)]
    named = pod.held_gpus if pod.node_name == node.name else request.indices
    if not named or max(named) >= node.gpu.plain_devices:
        if (shares := fit_cards(pod, node)) is not None:
            return shares
        named = tuple(sorted(range(node.gpu.plain_devices), key=lambda at: -node.gpu_free[at])[: request.devices])
    if not (request.parts and node.gpu.hami):
        return [_plain_share(request, node, index) for index in named]
    parts = (part for part in _lasting(request.parts) for _ in range(part.cards))
    return [_hami_share(at, cards[at], it.memory_on(cards[at]), it.cores) for at, it in zip(named, parts, strict=False)]


def counted_shares(pod: Pod, node: NodeInfo) -> Iterator[Share]:
    """The pod's MIG slices and other vendors' GPUs. The kubelet picks them, so the first that are free will do."""
    stock: dict[str, list[Share]] = {}
    for index, card in enumerate(node.gpu.cards):
        whole = [(card.resource, 1, WHOLE_GPU)] if card.resource not in ("", CLAIMED) else []
        for resource, instances, milli in card.slices or whole:
            if pod.requests.get(resource):
                stock.setdefault(resource, []).extend([Share(index, milli, resource)] * instances)
    if stock:
        used = Counter((share.card, share.resource) for share in _shares_on(node))
        named = pod.held_gpus if pod.node_name == node.name else ()
        for resource, shares in stock.items():
            free = sorted(_unused(shares, used), key=lambda share: share.card not in named)
            yield from islice(free, pod.requests[resource])


def _unused(shares: Iterable[Share], used: Counter[tuple[int, str]]) -> Iterator[Share]:
    for share in shares:
        used[share.card, share.resource] -= 1
        if used[share.card, share.resource] < 0:
            yield share


def _shares_on(node: NodeInfo) -> Iterator[Share]:
    return (share for placement in node.placements for share in placement.shares)


def _lasting(parts: Sequence[hami.Part]) -> Sequence[hami.Part]:
    return [part for part in parts if not part.ends_first] or parts[:1]


def _fit_parts(pod: Pod, loads: Sequence[_Load], first: Sequence[int]) -> list[Share] | None:
    """Container by container, on the emptiest cards as HAMi does by default, or on the fullest."""
    policy = pod.gpu.wishes.policy if pod.gpu.wishes else ()
    if any(sum(load.takes(part, policy) for load in loads) < part.cards for part in pod.gpu.parts if part.ends_first):
        return None
    sign = -1 if "binpack" in policy else 1
    shares = []
    for part in _lasting(pod.gpu.parts):
        fitting = [load for load in loads if load.takes(part, policy)]
        if len(fitting) < part.cards:
            return None
        fitting.sort(key=lambda load: (load.index not in first, sign * load.fullness_with(part)))
        for load in sorted(fitting[: part.cards], key=lambda load: load.index):
            shares.append(load.add(_hami_share(load.index, load.card, part.memory_on(load.card), part.cores)))
    return shares


def _hami_share(index: int, card: Card, memory_mib: int, cores: int) -> Share:
    milli = max(memory_mib * WHOLE_GPU // (card.memory_mib or 1), cores * WHOLE_GPU // (card.cores or 100), 1)
    return Share(index, min(milli, WHOLE_GPU), "", memory_mib, cores)


def _plain_share(request: GpuRequest, node: NodeInfo, index: int) -> Share:
    card = node.gpu.cards[index]
    milli = request.on(node.gpu._replace(memory_mib=card.memory_mib)).milli
    return Share(index, milli, "", card.memory_mib * milli // WHOLE_GPU, card.cores if milli == WHOLE_GPU else 0)
