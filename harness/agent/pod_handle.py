"""`cluster.pod(name)`: makes things happen to the containers of one pod."""

from harness.agent.agents import Agents, Wish
from harness.agent.container import Role
from harness.agent.images import check_exit_code
from harness.core.errors import suggestion
from harness.model import pods
from harness.model.objects import Object


class PodHandle:
    """Each verb acts on the named container, or else on all that are running, sidecars aside.

    The effects show when the cluster next settles. Inside a reaction, a container that is not running yet is affected
    as soon as it starts.
    """

    def __init__(self, agents: Agents, name: str, namespace: str) -> None:
        check_name("pod", name)
        if "/" in name:  # As `drain` and `deschedule` return it.
            namespace, _, name = name.partition("/")
        self._agents = agents
        self._name = name
        self._namespace = namespace
        with agents.api.runtime.lock:
            agents.api.get("Pod", name, namespace)

    def crash(self, exit_code: int = 1, *, container: str | None = None) -> None:
        """Exit with an error. What follows is up to the restart policy."""
        check_exit_code(exit_code)
        self._apply(container, lambda process: process.end(self._agents.now, exit_code))

    def complete(self, *, container: str | None = None) -> None:
        """Exit with 0."""
        self.crash(0, container=container)

    def set_ready(self, ready: bool, *, container: str | None = None) -> None:
        """Override readiness, with or without a probe, until the container restarts."""
        if not isinstance(ready, bool):
            raise TypeError(f"set_ready takes True or False, got {ready!r}")
        self._apply(container, lambda process: process.set_ready(ready, self._agents.now))

    def hang(self, *, container: str | None = None) -> None:
        """Keep running, but answer no more probes."""
        self._apply(container, lambda process: process.hang(self._agents.now))

    def __repr__(self) -> str:
        return f"<PodHandle {self._namespace}/{self._name}>"

    def _apply(self, name: str | None, wish: Wish) -> None:
        agents = self._agents
        with agents.api.runtime.lock:
            pod = agents.api.get("Pod", self._name, self._namespace)
            _check_container(pod, name)
            worker = agents.worker_of(pod)
            if worker is not None and worker.node.is_down:
                raise RuntimeError(f"the pod {worker.name} is out of reach: its node {worker.node.name} has failed")
            containers = worker.containers if worker else []
            chosen = [it for it in containers if (it.name == name if name else it.role is not Role.SIDECAR)]
            running = [(container, process) for container in chosen if (process := container.running)]
            if running and worker is not None:
                for container, process in running:
                    container.kept_status = None
                    wish(process)
                worker.wake()
            elif agents.api.loop.holds and not pods.is_finished(pod):
                names = [name] if name else [container["name"] for container in pod["spec"]["containers"]]
                agents.wishes.setdefault(pod.uid, []).extend((each, wish) for each in names)
            else:
                reasons = [container.waiting[0] for container in chosen if container.waiting]
                raise RuntimeError(_not_running(pod, name, reasons, is_unseen=worker is None))


def check_name(kind: str, name: object) -> None:
    if not isinstance(name, str):
        raise TypeError(f"cluster.{kind}() takes a name, such as {kind}.name, got {type(name).__name__}")


def _check_container(pod: Object, name: str | None) -> None:
    names = [it["name"] for it in (*(pod["spec"].get("initContainers") or ()), *pod["spec"]["containers"])]
    if name is not None and name not in names:
        hint = suggestion(name, names) or f"; it has {', '.join(names)}"
        raise ValueError(f'the pod {pod.namespace}/{pod.name} has no container "{name}"{hint}')


def _not_running(pod: Object, name: str | None, reasons: list[str], is_unseen: bool) -> str:
    subject = f'the container "{name}" is not running' if name else "no container is running"
    why = f" ({', '.join(reasons)})" if reasons else "; no node has taken it yet, so settle first" if is_unseen else ""
    return f"{subject} in the pod {pod.namespace}/{pod.name}, which is {pods.phase(pod)}{why}"
