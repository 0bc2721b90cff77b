"""Gang: bind the pods of a group all at once, or none of them.

A pod joins with the labels `gang` (the group's name) and `gang-size` (how many must be placed together).
"""

from collections.abc import Mapping

from harness.scheduler import NodeInfo, PodInfo, SchedulerPlugin, Status, WaitingPod

NAME, SIZE = "gang", "gang-size"


class Gang(SchedulerPlugin):
    def __init__(self, timeout: float = 60) -> None:
        self.timeout = timeout

    def pre_filter(self, pod: PodInfo) -> Status | None:
        """Take no room for a gang that is not even complete."""
        if NAME not in pod.labels:
            return None
        members = self.handle.api.list("Pod", pod.namespace, {NAME: pod.labels[NAME]})
        if len(members) < int(pod.labels[SIZE]):
            return Status.unresolvable(f"the gang has only {len(members)} of {pod.labels[SIZE]} pods")
        return None

    def permit(self, pod: PodInfo, node: NodeInfo) -> Status | None:
        """Each member holds its node and waits. The last one lets them all go."""
        if NAME not in pod.labels:
            return None
        placed = self.handle.nodes.count_pods({NAME: pod.labels[NAME]}, pod.namespace).sum()
        if placed < int(pod.labels[SIZE]):
            return Status.wait(self.timeout)
        for member in self._waiting_members(pod):
            member.allow()
        return None

    def post_filter(self, pod: PodInfo, rejected: Mapping[str, Status]) -> None:
        """One member fits nowhere, so the others should not sit on their nodes until they time out."""
        for member in self._waiting_members(pod):
            member.reject(f"{pod.name} of the same gang fits nowhere")

    def _waiting_members(self, pod: PodInfo) -> list[WaitingPod]:
        return [
            waiting
            for waiting in self.handle.waiting_pods
            if waiting.pod.namespace == pod.namespace and waiting.pod.labels.get(NAME) == pod.labels.get(NAME, "")
        ]
