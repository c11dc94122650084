"""The nodes that preemption has promised to pending pods."""

from kss.objects.pod import Pod


class Nominations:
    def __init__(self) -> None:
        self.node_of: dict[Pod, str] = {}
        self.pods_on: dict[str, list[Pod]] = {}

    def add(self, pod: Pod, node: str) -> None:
        self.discard(pod)
        self.node_of[pod] = node
        self.pods_on.setdefault(node, []).append(pod)

    def discard(self, pod: Pod) -> str | None:
        """Withdraw a pod's nomination, and return the node that it had."""
        node = self.node_of.pop(pod, None)
        if node is not None:
            self.pods_on[node].remove(pod)
            if not self.pods_on[node]:
                del self.pods_on[node]
        return node

    def ahead_of(self, pod: Pod, node: str) -> list[Pod]:
        """The nominated pods that must be counted as on a node when `pod` is judged."""
        return [other for other in self.pods_on.get(node, ()) if other is not pod and other.priority >= pod.priority]
