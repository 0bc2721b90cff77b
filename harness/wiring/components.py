"""The list of a cluster's components. To add one, write a class that fits `core.component`, and give it an entry.

Components are named by text and not imported, so a test pays only for those that it uses. They start in the order of
the list, which is also the order in which their watches hear of a write: changing it changes the action log.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from harness.wiring.triggers import (
    Trigger,
    as_controller,
    as_metrics_server,
    as_scheduler,
    at_once,
    if_given,
    on_custom_kind,
    on_object,
)


@dataclass(frozen=True, slots=True)
class Entry:
    """One component: where it is, what it is given, and when it starts."""

    name: str
    path: str
    """Its class, as `module:name`."""
    starts: Sequence[Trigger] = ()
    """Whatever these say, it also starts when something asks the wiring for it."""
    _: KW_ONLY
    configuration: str | None = None
    """The setting that its constructor takes."""
    needs: Mapping[str, str] = field(default_factory=dict)
    """The keywords of its `start`, each with a dotted path that begins with `settings`, `wiring` or a component."""
    switch: str | None = None
    """The setting that must be true for a cluster to have it."""
    precedes_plugins_of: Sequence[str] = ()
    """It starts before a user's plugin joins one of these hosts, and so keeps its name and its place in admission."""
    takes_classes: bool = False
    """As a host, it is also handed plugins' classes."""
    forks_plugins: bool = True
    """As a host, it has the same plugins in a fork."""


COMPONENTS = (
    Entry(
        "scheduler",
        "harness.scheduler.scheduler:Scheduler",
        [at_once],
        configuration="scheduler_config",
        needs={"run": "settings.scheduler"},
    ),
    Entry(
        "descheduler",
        "harness.descheduler.runner:Descheduler",
        [if_given("descheduler_policy")],
        configuration="descheduler_policy",
        takes_classes=True,
    ),
    Entry(
        "placement_policy",
        "harness.placement_policy.plugin:PlacementPolicies",
        [
            on_custom_kind(
                "PlacementPolicy",
                "placementpolicies.placement-policy.scheduling.x-k8s.io",
                "harness.placement_policy.policy:POLICIES",
            ),
            if_given("scheduler_config"),  # A profile may name its plugin.
        ],
        needs={"install": "wiring.install_default_plugin", "other_schedulers": "scheduler.explainers"},
        precedes_plugins_of=["scheduler"],
    ),
    Entry(
        "virtual_nodes",
        "harness.virtual_nodes.triggers:VirtualNodes",
        [
            on_custom_kind("Selector", "selectors.eci.aliyun.com", "harness.virtual_nodes.selector:SELECTORS"),
            on_object("configmaps", ("kube-system", "eci-profile")),
        ],
        precedes_plugins_of=["scheduler", "controllers"],
    ),
    Entry(
        "offers",
        "harness.offers.scheduler:Offers",
        [as_scheduler("offers")],
        needs={"handle": "scheduler.handle"},
        switch="scheduler",
    ),
    Entry(
        "controllers",
        "harness.controllers.registry:Controllers",
        [at_once],
        needs={"names": "settings.controllers"},
    ),
    Entry(
        "agents",
        "harness.agent.agents:Agents",
        [at_once],
        needs={"attaches_volumes": "controllers.attaches_volumes"},
        switch="agents",
    ),
    Entry("load", "harness.autoscaling.load:Load", [as_metrics_server]),
    Entry(
        "pod_autoscalers",
        "harness.autoscaling.pods.controller:PodAutoscalers",
        [as_controller("horizontal-pod-autoscaler", "horizontalpodautoscalers.autoscaling")],
        needs={"load": "load"},
    ),
    Entry(
        "node_autoscaler",
        "harness.autoscaling.nodes.autoscaler:NodeAutoscaler",
        needs={"simulate": "scheduler.simulate"},
    ),
    Entry(
        "fakes",
        "harness.fakes.host:Fakes",
        needs={"descheduler": "descheduler"},
        takes_classes=True,
        forks_plugins=False,
    ),
    Entry("programs", "harness.programs.component:Programs", needs={"gateway": "wiring.gateway"}),
    Entry(
        "containers",
        "harness.programs.containers.runtime:Containers",
        needs={"agents": "agents", "component": "wiring.component"},
        switch="agents",
    ),
)
