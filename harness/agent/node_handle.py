"""`cluster.node(name)`: makes things happen to one node, and shows what is on it."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from harness.agent import node_status, pressure
from harness.agent.admission import PRESSURES
from harness.agent.agents import Agents
from harness.agent.drain import drain
from harness.agent.node_agent import NodeAgent
from harness.agent.pod_handle import check_name
from harness.agent.soil.files import FakeFiles
from harness.agent.soil.hcl import SoilSyntaxError
from harness.agent.soil.parser import parse_pods
from harness.agent.soil.provisioner import check_namespace
from harness.agent.soil.state import Blocker
from harness.agent.soil.systemd import Unit
from harness.api import Api
from harness.core.clock import Duration, seconds
from harness.core.errors import Unsupported, suggestion

NO_AGENTS = "this needs node agents, and the cluster was made with agents=False"


class NodeHandle:
    """Except for `drain`, a verb's effects show when the cluster next settles."""

    def __init__(self, api: Api, agents: Agents | None, name: str) -> None:
        check_name("node", name)
        self._api = api
        self._agents = agents
        self.name = name
        with api.runtime.lock:
            api.get("Node", name)

    @property
    def files(self) -> FakeFiles:
        """The node's files by path: units, volumes and blobs. They may be changed."""
        with self._agent() as agent:
            return agent.files

    @property
    def units(self) -> Mapping[str, Unit]:
        """The node's systemd units by name, as of now."""
        with self._agent() as agent:
            return {name: copy.copy(agent.systemd.units[name]) for name in sorted(agent.systemd.units)}

    @property
    def soil(self) -> "SoilHandle":
        return SoilHandle(self)

    def fail(self) -> None:
        """Go silent: no heartbeat, no report and no command, until `recover` or `reboot`."""
        with self._agent() as agent:
            if not agent.is_down:
                node_status.mark_lease(self._api, agent.object, silent=True)

    def recover(self) -> None:
        """Be healthy again, after `fail` or `pressure`. Containers have lived through it."""
        with self._agent() as agent:
            if agent.is_down:
                node_status.mark_lease(self._api, agent.object, silent=False)
            if agent.is_down:  # It was loaded that way, and has no mark to take off.
                agent.come_back()
            else:
                agent.cluster.ask(self.name, lambda it: it.post_conditions(node_status.HEALTHY))

    def reboot(self) -> None:
        """Kill every container and lose the runtime units, then come back healthy at once."""
        with self._agent() as agent:
            agent.cluster.ask(self.name, NodeAgent.reboot)
            self.recover()

    def restart_agent(self) -> None:
        """Replace the agent with a new one, which recovers from the node's units. Containers run on."""
        with self._agent() as agent:
            agent.cluster.ask(self.name, NodeAgent.restart)

    def pressure(self, resource: str, active: bool = True, *, evict: int | None = None) -> None:
        """Report that `memory`, `disk` or `pid` runs short, or no longer does, and evict up to `evict` pods."""
        if resource not in PRESSURES:
            hint = suggestion(str(resource), PRESSURES)
            raise ValueError(f'pressure is on "memory", "disk" or "pid", got {resource!r}{hint}')
        if not isinstance(active, bool):
            raise TypeError(f"pressure is active or not: True or False, got {active!r}")
        _check_count("evict", evict)
        if evict and not active:
            raise ValueError("a node evicts pods only while it is under pressure")
        with self._agent() as agent:
            if active and evict is None and pressure.candidates(agent, resource):
                problem = f"a real kubelet would evict pods from {self.name} until the {resource} pressure ends"
                advice = "say how many with evict=, or evict=0 for none"
                self._api.runtime.warn_once("pressure", f"{problem}, but nothing uses a resource here; {advice}")
            agent.cluster.ask(self.name, lambda it: it.post_conditions({PRESSURES[resource]: active}))
            if evict:
                agent.cluster.ask(self.name, lambda it: pressure.evict(it, resource, evict))

    def cordon(self) -> None:
        self._set_unschedulable(True)

    def uncordon(self) -> None:
        self._set_unschedulable(None)

    def drain(
        self,
        timeout: Duration = "10m",
        *,
        force: bool = False,
        delete_emptydir_data: bool = False,
        grace_period: int | None = None,
    ) -> list[str]:
        """Cordon the node, evict all but its DaemonSets' pods, and move the clock until they are gone.

        Returns each as `namespace/name`. Raises `DrainError`, which names what is in the way.
        """
        _check_count("grace_period", grace_period)
        with self._api.runtime.lock:
            return drain(
                self._api.acting_as("client"),
                self.name,
                seconds(timeout),
                force=force,
                delete_emptydir_data=delete_emptydir_data,
                grace_period=grace_period,
            )

    def __repr__(self) -> str:
        return f"<NodeHandle {self.name}>"

    def _set_unschedulable(self, value: bool | None) -> None:
        with self._api.runtime.lock:
            self._api.patch(self._api.get("Node", self.name), {"spec": {"unschedulable": value}})

    @contextmanager
    def _agent(self) -> Iterator[NodeAgent]:
        with self._api.runtime.lock:
            self._api.get("Node", self.name)
            agent = self._agents.agent_of(self.name) if self._agents else None
            if agent is None:
                raise Unsupported(NO_AGENTS)
            agent.cluster.adopt_all(agent)
            yield agent


def _check_count(name: str, value: int | None) -> None:
    if value is not None and (type(value) is not int or value < 0):
        raise ValueError(f"{name} must be a whole number from 0, got {value!r}")


class SoilHandle:
    """The soil pods of a node. They see the node's labels as `meta.*`."""

    def __init__(self, node: NodeHandle) -> None:
        self._agent = node._agent

    def sync(self, manifests: str | PathLike[str], namespace: str = "private") -> None:
        """Replace the namespace's pods with those in a text or a file. After an error the node keeps its last set."""
        check_namespace(namespace)
        if not isinstance(manifests, (str, PathLike)):
            raise TypeError(f"soil manifests are HCL or JSON text, or a path, got {type(manifests).__name__}")
        is_text = isinstance(manifests, str) and (not manifests.strip() or any(sign in manifests for sign in "{[\n"))
        text = str(manifests) if is_text else Path(manifests).read_text(encoding="utf-8")
        try:
            parsed = parse_pods(text, namespace)
        except SoilSyntaxError as error:
            if not is_text:
                error.args = (f"{manifests}: {error}",)
            raise
        with self._agent() as agent:
            agent.manifests[namespace] = parsed
            agent.cluster.ask(agent.name, NodeAgent.sync_soil)

    def set_drain(self, draining: bool) -> None:
        """Remove every soil pod and free its resources, or bring them back."""
        with self._agent() as agent:
            agent.is_draining = draining
            agent.cluster.ask(agent.name, NodeAgent.sync_soil)

    @property
    def status(self) -> dict[str, Mapping[str, str]]:
        """Each present pod's `state`, and its `failure` if that is `failed`."""
        with self._agent() as agent:
            return dict(agent.provisioner.status)

    @property
    def environment(self) -> dict[str, str]:
        with self._agent() as agent:
            return agent.provisioner.environment

    @property
    def blocked(self) -> dict[str, Blocker]:
        """The pods that wait for another's unit or file, each with its `holder` and `path`."""
        with self._agent() as agent:
            return agent.provisioner.evaluator.state.blocked
