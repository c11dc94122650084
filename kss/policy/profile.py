"""One profile's plugins, by extension point."""

from typing import Any, cast

from kss.cluster.devices import devices_suit, fitting_devices, imposed_devices, tightest_devices
from kss.cluster.inventory import assign
from kss.errors import PluginError
from kss.framework import CycleState, DeviceFit, Handle, NodeInfo, Placement, Plugin, Pod, points
from kss.framework.status import Status, nothing_to_do
from kss.objects.documents import Source
from kss.objects.gpu import NVIDIA_GPU
from kss.policy import profiling
from kss.policy.blame import broken_contract
from kss.policy.registry import Registry
from kss.policy.resolution import ProfilePlan, default_args


class _ShareFit(DeviceFit):
    """For a profile that ignores nvidia.com/gpu: guards devices only against pods that ask in another way."""

    name = DeviceFit.name
    pre_signature = DeviceFit.pre_signature

    def pre_filter(self, state: CycleState, pod: Pod) -> Status:
        return Status.skip() if NVIDIA_GPU in pod.requests else super().pre_filter(state, pod)


class Profile:
    def __init__(self, config: ProfilePlan, registry: Registry, handle: Handle) -> None:
        self.name = config.name
        self.percentage_of_nodes_to_score = config.percentage_of_nodes_to_score
        self.handle = handle
        self.plugins: dict[str, Plugin] = {}
        self._config = config
        self._registry = registry

    def start(self) -> None:
        """Create the plugins. Their `setup` may already ask the handle for each other."""
        self.pre_enqueue: list[points.PreEnqueuePlugin] = self._at("preEnqueue", "pre_enqueue")
        self.queue_sort: points.QueueSortPlugin = self._at("queueSort")[0]
        self.groups: list[points.GroupPlugin] = self._at("scheduleGroups")
        self.post_filters: list[points.PostFilterPlugin] = self._at("postFilter")
        self.reserve: list[points.ReservePlugin] = self._at("reserve", "reserve")
        self.permit: list[points.PermitPlugin] = self._at("permit")
        self.pre_bind: list[points.PreBindPlugin] = self._at("preBind", "pre_bind")
        self.bind: list[points.BindPlugin] = self._at("bind")
        self.post_bind: list[points.PostBindPlugin] = self._at("postBind")
        self.selectors: list[points.DeviceSelector] = self._at("selectDevices")
        self.pre_filters: list[points.PreFilterPlugin] = self._at("preFilter")
        self.filters: list[points.FilterPlugin] = self._at("filter")
        self._overcommits_gpus = False
        if not any(isinstance(plugin, DeviceFit) for plugin in self.filters):
            self._overcommits_gpus = any(plugin.ignores(NVIDIA_GPU) for plugin in self.filters)
            guard = cast(DeviceFit, self._create(_ShareFit if self._overcommits_gpus else DeviceFit))
            self.pre_filters.append(guard)
            self.filters.append(guard)
        weights = self._config.plugins["score"].values()
        self.scorers: dict[points.ScorePlugin, int] = dict(zip(self._at("score"), weights, strict=True))
        self.pre_scorers: list[points.PreScorePlugin] = self._at("preScore")

    def plugin(self, name: str) -> Plugin:
        if name in self.plugins:
            return self.plugins[name]
        return self._create(self._registry.find(name, Source(f"profile {self.name}")))

    def propose(self, pod: Pod, node: NodeInfo) -> Placement:
        """The pod on its chosen node, with the devices that it would get there."""
        cluster, request = self.handle.cluster, pod.gpu
        if not (node.gpu.cards or cluster.ledger or request.resource):
            gpus = self.select_devices(pod, node) if request.devices else ()
            return Placement(pod, node.name, gpus, request.on(node.gpu).milli, cluster.clock.now)
        gpus, prefer = (), self.selectors[0].prefer_devices(pod, node) if self.selectors else None
        if request.devices and node.gpu.devices and not (node.gpu.cards or request.resource):
            gpus = self.select_devices(pod, node)
        elif self.selectors and 0 < request.devices <= len(fitting_devices(pod, node)):
            # A selector sees only milli, so where cards differ its choice is a preference.
            gpus = tuple(self.selectors[0].select_devices(pod, node) or tightest_devices(pod, node))
        return assign(pod, node, gpus, cluster.ledger, prefer, cluster.clock.now)

    def select_devices(self, pod: Pod, node: NodeInfo) -> tuple[int, ...]:
        """For a node whose GPUs are all alike."""
        if self._overcommits_gpus and NVIDIA_GPU in pod.requests:
            message = f"Profile {self.name} ignores {NVIDIA_GPU}, so it may over-commit GPUs."
            self.handle.notes.unemulated("ignoredResources", message, pod)
            return imposed_devices(pod, node)
        if self.selectors and not pod.gpu.indices:
            chosen = self.selectors[0].select_devices(pod, node)
            if chosen is not None:
                if not devices_suit(pod, node, chosen):
                    problem = (
                        f"it chose {list(chosen)} on node {node.name}, whose free milli are {list(node.gpu_free)}."
                    )
                    raise broken_contract(self.selectors[0], "select_devices", pod, problem)
                return tuple(sorted(map(int, chosen)))
        devices = pod.gpu.indices or tightest_devices(pod, node)
        if len(devices) < pod.gpu.devices or (pod.gpu.indices and not devices_suit(pod, node, devices)):
            raise PluginError(f"a subclass of DeviceFit let pod {pod.key} onto {node.name}, whose GPUs have no room.")
        return devices

    def _at(self, point: str, method: str = "") -> list[Any]:
        """Without the plugins whose `method` has nothing to do."""
        plugins = [self.plugin(name) for name in self._config.plugins[point]]
        return [plugin for plugin in plugins if getattr(type(plugin), method, None) is not nothing_to_do]

    def _create(self, cls: type[Plugin]) -> Plugin:
        try:
            plugin = self.plugins[cls.name] = cls()
        except TypeError as error:
            raise PluginError(f"cannot create plugin {cls.name}: {error}. Do its set-up in `setup`.") from error
        plugin.handle = self.handle
        plugin.args = self._config.args[cls.name] if cls.name in self._config.args else default_args(cls)
        if profiler := profiling.ACTIVE.get():
            profiler.watch(plugin)
        plugin.setup()
        return plugin
