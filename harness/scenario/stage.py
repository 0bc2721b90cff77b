"""`Stage`: what the steps of one run share."""

from __future__ import annotations

from dataclasses import dataclass, field

from harness.cluster import Cluster
from harness.core.errors import suggestion
from harness.fakes import FakePlugin
from harness.model.frozen import Json
from harness.scenario.node_names import NodeNames


@dataclass(frozen=True, slots=True)
class Stage:
    """The cluster of one run, and what its earlier steps leave for later ones."""

    cluster: Cluster
    fakes: dict[str, FakePlugin] = field(default_factory=dict)
    groups: dict[str, Json] = field(default_factory=dict)
    """Each numbered group of nodes, as it was first written."""
    autoscaled: list[str] = field(default_factory=list)
    """The prefixes of the node autoscaler's groups."""
    node_names: NodeNames = field(default_factory=NodeNames)
    violations: list[str] = field(default_factory=list)
    """What was found each time that an `always` did not hold. By the time it is reported, the cluster has moved on."""

    def fake_plugin(self, name: str) -> FakePlugin:
        if name not in self.fakes:
            raise ValueError(f'no earlier step made the fake plugin "{name}"{suggestion(name, self.fakes)}')
        return self.fakes[name]
