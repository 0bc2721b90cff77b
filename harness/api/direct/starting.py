"""A cluster's first state: what every cluster has, or a copy of another cluster's."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from functools import lru_cache

from harness.api import kubernetes_service
from harness.api.access import built_in
from harness.api.admission import PLUGINS
from harness.api.call import TEST_ACTOR
from harness.api.client import Api, server_of
from harness.api.containers import Usage
from harness.api.definitions import Definitions
from harness.api.direct.placeholders import add_placeholders
from harness.api.events import RESOURCE as EVENTS
from harness.api.namespace_defaults import DEFAULT_ACCOUNT, ROOT_CA
from harness.api.server import ApiServer
from harness.core.runtime import Runtime
from harness.core.switches import switched_on
from harness.model.frozen import Json
from harness.model.objects import Object, with_metadata

_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")
_PRIORITY_CLASSES = {
    "system-node-critical": (2000001000, "that must not be moved from their current node."),
    "system-cluster-critical": (
        2000000000,
        "that must run in the cluster, but can be moved to another node if necessary.",
    ),
}


def new_api(runtime: Runtime, *, audits: bool = False, admission: bool | Collection[str] = True) -> Api:
    """The test's access to a new, empty API server. Fill it with `bootstrap` or `copy_state`."""
    plugins = switched_on(admission, PLUGINS, argument="admission", noun="admission plugin")
    server = ApiServer(runtime)
    server.admission.switch_off([plugin for plugin in PLUGINS if plugin not in plugins])
    server.access.is_auditing = audits
    return Api(server, TEST_ACTOR)


def bootstrap(api: Api, *, service_accounts: bool) -> None:
    """Store what every cluster has from the start. That is no action.

    With `service_accounts`, the first namespaces also hold what that controller puts into each later one.
    """
    store, generator = server_of(api).store, server_of(api).generator
    built_in.provide(store, api.clock.timestamp)
    kubernetes_service.provide(server_of(api), api.clock.timestamp)
    for resource, obj in _first_objects(api.clock.start):
        store.put(resource, obj, uid=generator.uid())
    if service_accounts:
        store.table("configmaps")  # A namespace is emptied in the order of the tables, and its accounts outlast these.
        for namespace in _NAMESPACES:
            for resource, template in (("serviceaccounts", DEFAULT_ACCOUNT), ("configmaps", ROOT_CA)):
                placed = with_metadata(
                    template, namespace=namespace, uid=generator.uid(), creationTimestamp=api.clock.timestamp
                )
                store.put(resource, placed)
    store.journal.changes.clear()


@lru_cache(maxsize=8)
def _first_objects(start: datetime) -> list[tuple[str, Object]]:
    """They take the whole path of a write only once, and not for each test."""
    server = ApiServer(Runtime(start=start))
    manifests: list[Json] = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in _NAMESPACES
    ]
    for name, (value, purpose) in _PRIORITY_CLASSES.items():
        head = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}}
        manifests.append({**head, "value": value, "description": f"Used for system critical pods {purpose}"})
    return [(server.kinds.of(manifest).resource, server.create_itself(manifest)) for manifest in manifests]


def copy_state(original: Api, fork: Api) -> None:
    """Make a new server hold what the original holds, Events aside. The objects are shared, since they never change.

    Handlers that the fork has already hear of each object. Its history starts now.
    """
    source, target = server_of(original), server_of(fork)
    store = target.store
    target.absent_owners |= source.absent_owners
    add_placeholders(fork, source.placeholders)
    target.webhooks.handlers |= source.webhooks.handlers
    target.generator.resume(source.generator.save())
    for resource in built_in.KINDS.keys() & source.store.on_first_use.keys():
        store.on_first_use[resource] = source.store.on_first_use[resource]
    with store.transaction():
        for resource, table in store.tables.items():
            for key in list(table.objects):
                store.remove(resource, key)
        for resource, table in source.store.tables.items():
            if resource != EVENTS:
                for obj in table.objects.values():
                    store.restore(resource, obj)
        for definition in store.table(Definitions.RESOURCE).objects.values():
            target.definitions.serve(definition.name, definition)
    target.last_applied |= source.last_applied
    target.admission.reconfigure()
    kubernetes_service.carry_over(source, target)
    for table in store.tables.values():
        table.history.clear()
    store.journal.begin_fork(source.store.journal, fork.clock.micros)
    store.forgotten_before = store.version = source.store.version


def serve_usage(api: Api, usage: Usage) -> None:
    """Have `usage` be the source of the metrics API."""
    server_of(api).usage = usage
