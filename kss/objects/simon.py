"""The Config of simon, the simulator of the FGD paper."""

from pydantic import Field

from kss.objects.model import Kind, Model


class ClusterSource(Model):
    custom_config: str = ""
    kube_config: str = ""


class App(Model):
    name: str
    path: str
    chart: bool = False


class Tuning(Model):
    ratio: float = Field(default=0, ge=0, allow_inf_nan=False)
    seed: int = 0


class TypicalPodsConfig(Model):
    """Which pod types stand for the workload. The defaults are simon's, for which 0 also means the default."""

    is_involved_cpu_pods: bool = False
    pod_popularity_threshold: int = Field(default=60, ge=0, le=100)
    pod_increase_step: int = Field(default=10, ge=0)
    gpu_res_weight: float = Field(default=0, ge=0, allow_inf_nan=False)


class Inflation(Model):
    ratio: float = Field(default=0, ge=0, allow_inf_nan=False)
    seed: int = 0


class Descheduling(Model):
    ratio: float = Field(default=0, ge=0, le=1)
    policy: str = ""


class Export(Model):
    pod_snapshot_yaml_file_prefix: str = ""
    node_snapshot_csv_file_prefix: str = Field(default="", alias="nodeSnapshotCSVFilePrefix")


class Experiment(Model):
    shuffle_pod: bool = False
    workload_tuning_config: Tuning = Field(default_factory=Tuning)
    typical_pods_config: TypicalPodsConfig = Field(default_factory=TypicalPodsConfig)
    workload_inflation_config: Inflation = Field(default_factory=Inflation)
    new_workload_config: str = ""
    deschedule_config: Descheduling = Field(default_factory=Descheduling)
    export_config: Export = Field(default_factory=Export)


class SimonSpec(Model):
    cluster: ClusterSource = Field(default_factory=ClusterSource)
    app_list: tuple[App, ...] = ()
    new_node: str = ""
    custom_config: Experiment = Field(default_factory=Experiment)


class SimonConfig(Kind):
    API_GROUP = "simon"
    KIND = "Config"

    spec: SimonSpec
