"""`cluster.node(name).soil`: gives one node its soil pods, and shows how they fare."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path

from harness.agent.agents import NodeTask
from harness.agent.nodes.agent import NodeAgent
from harness.agent.soil.hcl import SoilSyntaxError
from harness.agent.soil.parser import parse_pods
from harness.agent.soil.provisioner import check_namespace
from harness.agent.soil.state import Blocker


class SoilHandle:
    """The soil pods of a node. They see the node's labels as `meta.*`."""

    def __init__(self, agent: Callable[[], AbstractContextManager[NodeAgent]], ask: Callable[[NodeTask], None]) -> None:
        self._agent = agent
        self._ask = ask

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
            agent.machine.manifests[namespace] = parsed
            self._ask(NodeAgent.sync_soil)

    def set_drain(self, draining: bool) -> None:
        """Remove every soil pod and free its resources, or bring them back."""
        with self._agent() as agent:
            agent.machine.is_draining = draining
            self._ask(NodeAgent.sync_soil)

    @property
    def status(self) -> dict[str, Mapping[str, str]]:
        """Each present pod's `state`, and its `failure` if that is `failed`."""
        with self._agent() as agent:
            return dict(agent.machine.provisioner.status)

    @property
    def environment(self) -> dict[str, str]:
        """What the sources of units and blobs may quote."""
        with self._agent() as agent:
            return agent.machine.provisioner.environment

    @property
    def blocked(self) -> dict[str, Blocker]:
        """The pods that wait for another's unit or file, each with its `holder` and `path`."""
        with self._agent() as agent:
            return agent.machine.provisioner.evaluator.state.blocked
