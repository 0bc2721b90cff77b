"""`cluster.pod(name)`: makes things happen to the containers of one pod."""

from __future__ import annotations

from harness.agent.agents import Agents
from harness.agent.pods.container import Role, containers_of
from harness.agent.runtime.images import check_exit_code
from harness.agent.runtime.interface import Exit
from harness.agent.runtime.run import Effect
from harness.core.errors import suggestion
from harness.model import pods
from harness.model.objects import Object


class PodHandle:
    """One pod, for a test to act on. Each verb acts on the named container, or on the running main or init ones.

    The effects show when the cluster next settles. Inside a reaction, a container that is not running yet is affected
    as soon as it starts.
    """

    def __init__(self, agents: Agents, name: str, namespace: str) -> None:
        check_name("pod", name)
        if "/" in name:  # As `drain` and `deschedule` return it.
            namespace, _, name = name.partition("/")
        self._agents = agents
        self._deps = agents.deps
        self._name = name
        self._namespace = namespace
        with self._deps.api.runtime.lock:
            self._deps.api.get("Pod", name, namespace)

    def crash(self, exit_code: int = 1, *, container: str | None = None) -> None:
        """Exit with an error. What follows is up to the restart policy."""
        check_exit_code(exit_code)
        fault = f"was crashed, with exit code {exit_code}" if exit_code else ""
        self._apply(container, lambda run: run.process.kill(Exit(self._deps.now, exit_code)), fault)

    def complete(self, *, container: str | None = None) -> None:
        """Exit with 0."""
        self.crash(0, container=container)

    def set_ready(self, ready: bool, *, container: str | None = None) -> None:
        """Override readiness, with or without a probe, until the container restarts."""
        if not isinstance(ready, bool):
            raise TypeError(f"set_ready takes True or False, got {ready!r}")
        self._apply(container, lambda run: run.set_ready(ready, self._deps.now))

    def hang(self, *, container: str | None = None) -> None:
        """Keep running, but answer no more probes."""
        self._apply(container, lambda run: run.hang(self._deps.now), "was made to hang")

    def __repr__(self) -> str:
        return f"<PodHandle {self._namespace}/{self._name}>"

    def _apply(self, name: str | None, effect: Effect, fault: str = "") -> None:
        deps = self._deps
        with deps.api.runtime.lock:
            pod = deps.api.get("Pod", self._name, self._namespace)
            _check_container(pod, name)
            worker = self._agents.worker_of(pod)
            if worker is not None and worker.sandbox.machine.is_down:
                node = pods.node_name(pod)
                raise RuntimeError(f"the pod {worker.sandbox.name} is out of reach: its node {node} has failed")
            containers = worker.state.containers if worker else []
            if name:
                chosen = [container for container in containers if container.name == name]
            else:
                chosen = [container for container in containers if container.role in (Role.INIT, Role.MAIN)]
            running = [(container, run) for container in chosen if (run := container.running)]
            if running and worker is not None:
                for container, run in running:
                    container.kept_status = None
                    effect(run)
                worker.sandbox.wake()
            elif deps.api.loop.holds and not pods.is_finished(pod):
                names = [name] if name else [container["name"] for container in pod["spec"]["containers"]]
                deps.deferred_effects.setdefault(pod.uid, []).extend((each, effect) for each in names)
            else:
                reasons = [container.waiting[0] for container in chosen if container.waiting]
                raise RuntimeError(_not_running(pod, name, reasons, is_unseen=worker is None))
            if fault:
                deps.api.runtime.log.incident(pod, fault)


def check_name(kind: str, name: object) -> None:
    if not isinstance(name, str):
        raise TypeError(f"cluster.{kind}() takes a name, such as {kind}.name, got {type(name).__name__}")


def _check_container(pod: Object, name: str | None) -> None:
    names = [container.name for container in containers_of(pod["spec"])]
    if name is not None and name not in names:
        hint = suggestion(name, names) or f"; it has {', '.join(names)}"
        raise ValueError(f'the pod {pod.namespace}/{pod.name} has no container "{name}"{hint}')


def _not_running(pod: Object, name: str | None, reasons: list[str], is_unseen: bool) -> str:
    subject = f'the container "{name}" is not running' if name else "no container is running"
    why = ""
    if reasons:
        why = f" ({', '.join(reasons)})"
    elif is_unseen:
        why = "; no node has taken it yet, so settle first"
    return f"{subject} in the pod {pod.namespace}/{pod.name}, which is {pods.phase(pod)}{why}"
