"""Warns when a loaded container is due to change, because it stays as it was loaded until the test acts on it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from harness.agent.host.dependencies import Dependencies
from harness.agent.moments import NEVER
from harness.agent.nodes.agent import NodeAgent
from harness.agent.pods.sandbox import is_of_job
from harness.agent.runtime.images import ImageScript
from harness.model import pods
from harness.model.frozen import EMPTY
from harness.model.objects import Key, Object, full_name, is_terminating, key_of

PROGRESS_CHECK_SECONDS = 300
"""By then any backoff would have ended."""


class LoadedPods:
    """The pods that arrived with a status, rather than being started by an agent."""

    def __init__(self, deps: Dependencies, agents: Mapping[str, NodeAgent]) -> None:
        self._deps = deps
        self._agents = agents
        self._uids: dict[Key, str] = {}
        self._is_check_due = False
        self._is_timer_set = False

    def add(self, pod: Object) -> None:
        """Note a loaded pod. This runs inside the write that loads the pod, where a warning must not be raised."""
        self._uids[key_of(pod)] = pod.uid
        if self._deps.images.scripts and not self._is_check_due:
            self._is_check_due = True
            self._deps.api.loop.call_soon(self.check_scripts)
        if not self._is_timer_set and (is_of_job(pod) or _waiting(pod)):
            self._is_timer_set = True
            self._deps.api.loop.call_later(PROGRESS_CHECK_SECONDS, self._check_progress)

    def inherit(self, original: LoadedPods) -> None:
        """All pods of a fork arrive as if loaded, but those that the original started have had their scripts."""
        self._uids = dict(original._uids)

    def check_scripts(self) -> None:
        """Warn if an image's script would end or hang a loaded container, or have it run code."""
        self._is_check_due = False
        for pod in self._untouched():
            scripts = self._scripts(pod)
            if any(it.runs or it.runs_for not in (None, NEVER) or it.hangs_after != NEVER for it in scripts):
                self._warn(pod, "follows its image's script only from its next start; cluster.pod(name) can end it")
                return

    def _check_progress(self) -> None:
        self._is_timer_set = False
        for pod in self._untouched():
            if reason := _waiting(pod):
                self._warn(pod, f"will not leave {reason} by itself; delete it, or reboot its node")
            elif is_of_job(pod) and all(it.runs_for != NEVER for it in self._scripts(pod)):
                self._warn(pod, "will not finish by itself; cluster.pod(name).complete() ends it")

    def _scripts(self, pod: Object) -> list[ImageScript]:
        return [self._deps.images.script_for(it.get("image", "")) for it in pod["spec"]["containers"]]

    def _untouched(self) -> Iterator[Object]:
        for key, uid in self._uids.items():
            pod = self._deps.pods.get(key)
            if pod is not None and pod.uid == uid and not pods.is_finished(pod) and not is_terminating(pod):
                node = self._agents.get(pods.node_name(pod))
                worker = node.workers.get(key) if node else None
                if worker is None or any(it.kept_status is not None for it in worker.state.main_containers):
                    yield pod

    def _warn(self, pod: Object, problem: str) -> None:
        self._deps.api.runtime.warn_once("loaded pods", f"the loaded pod {full_name(pod)} {problem}")


def _waiting(pod: Object) -> str | None:
    """Why one of its containers waits."""
    for entry in pod["status"].get("containerStatuses") or ():
        if (details := (entry.get("state") or EMPTY).get("waiting")) is not None:
            return str(details.get("reason", "its wait"))
    return None
