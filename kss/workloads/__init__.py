"""Workloads as their controllers run them: one file a kind, behind one interface."""

from typing import TYPE_CHECKING

from kss.objects.model import Count, Model
from kss.objects.pod_spec import PodTemplate

if TYPE_CHECKING:
    from kss.workloads.gangs.workload import GangWorkload
    from kss.workloads.pod_set import After, PodSet, Slot
    from kss.workloads.registry import register, workload_model
    from kss.workloads.workload import Context, Workload, Wrapper
else:
    import lazy_loader

    # An input without workloads needs only a few modules of this package.
    __getattr__, _, _ = lazy_loader.attach(
        __name__,
        submod_attrs={
            "gangs.workload": ["GangWorkload"],
            "pod_set": ["After", "PodSet", "Slot"],
            "registry": ["register", "workload_model"],
            "workload": ["Context", "Workload", "Wrapper"],
        },
    )

__all__ = [
    "After",
    "Context",
    "Count",
    "GangWorkload",
    "Model",
    "PodSet",
    "PodTemplate",
    "Slot",
    "Workload",
    "Wrapper",
    "register",
    "workload_model",
]
