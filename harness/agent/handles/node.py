"""`cluster.node(name)`: makes things happen to one node, and shows what is on it."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from harness.agent.agents import NO_AGENTS, Agents, NodeTask
from harness.agent.handles.drain import drain
from harness.agent.handles.pod import check_name
from harness.agent.handles.soil import SoilHandle
from harness.agent.nodes import eviction, status
from harness.agent.nodes.agent import NodeAgent
from harness.agent.pods.admission import PRESSURES
from harness.agent.soil.files import FakeFiles
from harness.agent.soil.systemd import Unit
from harness.api import Api
from harness.core.clock import Duration, seconds
from harness.core.errors import Unsupported, suggestion


class NodeHandle:
    """One node, for a test to act on. Except for `drain`, a verb's effects show when the cluster next settles."""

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
            return agent.machine.files

    @property
    def units(self) -> Mapping[str, Unit]:
        """The node's systemd units by name, as of now."""
        with self._agent() as agent:
            units = agent.machine.systemd.units
            return {name: copy.copy(units[name]) for name in sorted(units)}

    @property
    def soil(self) -> SoilHandle:
        """The node's soil pods."""
        return SoilHandle(self._agent, self._ask)

    def fail(self) -> None:
        """Go silent: no heartbeat, no report and no command, until `recover` or `reboot`."""
        with self._agent() as agent:
            if not agent.machine.is_down:
                status.mark_lease(self._api, agent.machine.node, silent=True)

    def recover(self) -> None:
        """Be healthy again, after `fail` or `pressure`. Containers have lived through it."""
        with self._agent() as agent:
            if agent.machine.is_down:
                status.mark_lease(self._api, agent.machine.node, silent=False)
            if agent.machine.is_down:  # It was loaded that way, and has no mark to take off.
                self._all_agents().bring_back(agent)
            else:
                self._ask(lambda it: it.post_conditions(status.HEALTHY))

    def reboot(self) -> None:
        """Kill every container and lose the runtime units, then come back healthy at once."""
        with self._agent() as agent:
            self._api.runtime.log.incident(agent.machine.node, "was rebooted")
            self._ask(NodeAgent.reboot)
            self.recover()

    def restart_agent(self) -> None:
        """Replace the agent with a new one, which recovers from the node's units. Containers run on."""
        with self._agent() as agent:
            self._api.runtime.log.incident(agent.machine.node, "had its agent restarted")
            self._ask(NodeAgent.restart)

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
            if active and evict is None and eviction.candidates(agent, resource):
                problem = f"a real kubelet would evict pods from {self.name} until the {resource} pressure ends"
                advice = "say how many with evict=, or evict=0 for none"
                self._api.runtime.warn_once("pressure", f"{problem}, but nothing uses a resource here; {advice}")
            if active:
                self._api.runtime.log.incident(agent.machine.node, f"came under {resource} pressure")
            self._ask(lambda it: it.post_conditions({PRESSURES[resource]: active}))
            if evict:
                self._ask(lambda it: eviction.evict(it, resource, evict))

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

    def _all_agents(self) -> Agents:
        if self._agents is None:
            raise Unsupported(NO_AGENTS)
        return self._agents

    def _ask(self, task: NodeTask) -> None:
        self._all_agents().ask(self.name, task)

    @contextmanager
    def _agent(self) -> Iterator[NodeAgent]:
        """Hold the cluster's lock, and give the node's agent with a worker for each of its pods."""
        with self._api.runtime.lock:
            self._api.get("Node", self.name)
            agent = self._all_agents().agent_of(self.name)
            if agent is None:
                raise Unsupported(NO_AGENTS)
            agent.adopt_all()
            yield agent


def _check_count(name: str, value: int | None) -> None:
    if value is not None and (type(value) is not int or value < 0):
        raise ValueError(f"{name} must be a whole number from 0, got {value!r}")
