"""What starts a component that nobody has asked for by name.

A trigger stands in for its component until then, and knows just enough to tell when the time has come, so that a test
which never uses the component does not even import it.

An object that is loaded passes no admission, so a component may be started from inside a watch handler. Its own watch
then reports that object twice: as one that exists, and as the write that is being announced.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

from harness.api import Api, Write, direct
from harness.controllers.registry import chosen_controllers
from harness.core.loading import load
from harness.model.objects import Key, Object, key_of
from harness.model.pods import scheduler_name


class Parts(Protocol):
    """The cluster that is being put together."""

    api: Api

    def look_up(self, path: str) -> Any:
        """What a dotted path such as `settings.pace` or `scheduler.handle` stands for."""


Start = Callable[[], Any]
"""Returns the component, which it starts unless that has been done."""

Trigger = Callable[[Parts, Start], None]
"""Is called once, while the cluster is put together, and arranges for the start."""


def at_once(parts: Parts, start: Start) -> None:
    start()


def if_given(setting: str) -> Trigger:
    """At once, if `Cluster` was given this argument."""

    def arrange(parts: Parts, start: Start) -> None:
        if parts.look_up(f"settings.{setting}") is not None:
            start()

    return arrange


def on_object(resource: str, key: Key) -> Trigger:
    """Before the object of this namespace and name is written, so that the rest of the same `apply` meets it."""

    def arrange(parts: Parts, start: Start) -> None:
        def on_write(write: Write) -> None:
            if (write.new.namespace, write.new.name) == key:  # It is not validated yet, and may have no name.
                start()

        def on_change(old: Object | None, new: Object | None) -> None:
            if new is not None and key_of(new) == key:
                start()

        parts.api.admit(resource, on_write)
        parts.api.watch(resource, on_change)

    return arrange


def on_custom_kind(kind: str, resource: str, rules: str) -> Trigger:
    """Before the first object of a kind that the component brings along. `rules` is where its `ExtensionKind` is."""

    def arrange(parts: Parts, start: Start) -> None:
        def on_write(write: Write) -> Object | None:
            start()
            admitted: Object | None = load(rules).admit(write)
            return admitted

        parts.api.define_on_demand(kind, resource, lambda: load(rules).definition())
        parts.api.admit(resource, on_write)
        parts.api.watch(resource, lambda old, new: start())

    return arrange


def as_scheduler(name: str) -> Trigger:
    """At the first pod with this `schedulerName`, which the component can `explain`. A profile of the name wins."""

    def arrange(parts: Parts, start: Start) -> None:
        def on_pod(old: Object | None, new: Object | None) -> None:
            if new is not None and scheduler_name(new) == name:
                start()

        scheduler = parts.look_up("scheduler")
        if all(profile.name != name for profile in scheduler.configuration.profiles):
            scheduler.explainers[name] = lambda pod: start().explain(pod)
            parts.api.watch("Pod", on_pod)

    return arrange


def as_controller(name: str, resource: str) -> Trigger:
    """At the first object of a resource, unless `Cluster(controllers=...)` leaves out the controller of this name."""

    def arrange(parts: Parts, start: Start) -> None:
        if name in chosen_controllers(parts.look_up("settings.controllers")):
            parts.api.informer(resource).watch(lambda old, new: start())

    return arrange


def as_metrics_server(parts: Parts, start: Start) -> None:
    """When somebody first asks what a pod uses, which the component's `usage` tells."""
    direct.serve_usage(parts.api, lambda pod: start().usage(pod))
