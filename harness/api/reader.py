"""`Reader`: what a component may learn about the cluster.

Reads come from the store as an informer's come from its cache: they are not actions, and no reactor fails them. They
give live views and copy nothing. Components get a reader in place of the store, so that they can't write round the
request path.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Mapping, Sequence

from harness.api.budgets import budgets_of
from harness.api.journal import Journal
from harness.api.kinds import Kind, Kinds
from harness.api.scale import read_scale
from harness.api.selection import Selection
from harness.api.server import ApiServer
from harness.api.store import Handler, Index, Indexer, Subscription, Table
from harness.api.versions import stored_resource
from harness.core.action import Action
from harness.core.errors import NotFound
from harness.model.frozen import Json
from harness.model.objects import Key, Object
from harness.model.resources import Amounts
from harness.model.selectors import Selector, as_selector


class Informer:
    """The stored objects of one resource, whether or not a kind is served for it."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.objects: Mapping[Key, Object] = table.objects
        """A live view by namespace and name, in the order of creation."""

    def index(self, indexer: Indexer) -> Index:
        return self._table.index(indexer)

    def watch(self, handler: Handler, *, replay: bool = True) -> Subscription:
        """Call `handler(old, new)` inside each write, and with `replay` first for each object that exists."""
        subscription = self._table.subscribe(handler)
        if replay:
            for obj in self.objects.values():
                handler(None, obj)
        return subscription


class Reader:
    """Reads and watches. A kind may be spelt in any way that kubectl takes."""

    def __init__(self, server: ApiServer) -> None:
        self._server = server
        self.kinds: Kinds = server.kinds
        """The kinds that the cluster serves at present."""

    def objects(self, kind: str) -> Mapping[Key, Object]:
        """A live view of a kind's objects by namespace and name, in the order of their creation."""
        return self._table(kind).objects

    def find(self, kind: str | Kind, name: str, namespace: str = "") -> Object | None:
        """As `get`, but a missing object is `None`."""
        served = self._served(kind) if isinstance(kind, str) else kind
        return None if served is None else self._server.find(served, (namespace or "default", name))

    def get(self, kind: str, name: str, namespace: str = "") -> Object:
        """One object, or `NotFound`. No namespace means `default`, for a kind that has namespaces."""
        served = self._served(kind)
        if served is None:
            raise NotFound(f'{self._server.definitions.expected_resource(kind)} "{name}" not found')
        return self._server.get(served, (namespace or "default", name))

    def list(
        self, kind: str, namespace: str | None = None, labels: str | Json | Selector | None = None, fields: str = ""
    ) -> builtins.list[Object]:
        """Sorted. A namespace, a label's value or a node is looked up; for the rest it is a scan."""
        served = self._served(kind)
        if served is None:
            return []
        return Selection(served, namespace, as_selector(labels), fields).in_table(self._table(kind))

    def index(self, kind: str, indexer: Indexer) -> Index:
        """A kind's objects by the values that `indexer` gives. All who pass the same function share one index."""
        return self._table(kind).index(indexer)

    def watch(self, kind: str, handler: Handler) -> Subscription:
        """Call `handler(old, new)` for each object that exists, and then inside each write. It must not write."""
        return Informer(self._table(kind)).watch(handler)

    def watch_everything(self, handler: Handler, *, replay: bool = True) -> Subscription:
        """As `watch`, for all kinds but Events, custom ones included."""
        store = self._server.store
        subscription = store.subscribe(handler)
        if replay:
            for table in [table for table in store.tables.values() if not table.is_quiet]:
                for obj in table.objects.values():
                    handler(None, obj)
        return subscription

    def informer(self, resource: str) -> Informer:
        """By the name under which objects are stored, such as `deployments.apps`."""
        return Informer(self._server.store.table(resource))

    def when_used(self, resource: str, task: Callable[[], object]) -> None:
        """Call `task` once anybody has read or written a resource, which may be at once. It must not write."""
        store = self._server.store
        if resource in store.tables:
            task()
        else:
            store.after_first_use.setdefault(resource, []).append(task)

    def counts(self) -> dict[str, int]:
        """How many objects each resource has, if it has any. Events count only once somebody has read them."""
        return {resource: len(table.objects) for resource, table in self._server.store.tables.items() if table.objects}

    @property
    def version(self) -> int:
        """The `resourceVersion` of the latest change to any object."""
        return self._server.store.version

    @property
    def journal(self) -> Journal:
        """What the store has done lately."""
        return self._server.store.journal

    @property
    def bearer_tokens(self) -> Sequence[str]:
        """Those that users were given, or have come with."""
        return [*self._server.access.static_tokens, *self._server.access.connection_tokens]

    def stored_objects(self) -> Sequence[Object]:
        """Every object of every kind that has been used, as it is stored."""
        return [obj for table in self._server.store.tables.values() for obj in table.objects.values()]

    @property
    def cause(self) -> Action | None:
        """In a watch's handler, the action that made the change."""
        return self._server.store.cause

    @property
    def on_demand_kinds(self) -> dict[str, str]:
        """The resource of each kind whose definition is installed when the test first uses it."""
        return {kind: entry.resource for kind, entry in self._server.definitions.on_demand.items()}

    @property
    def has_absent_owners(self) -> bool:
        return bool(self._server.absent_owners)

    def owner_is_absent(self, uid: str) -> bool:
        """Whether a loaded object named this owner, which was not loaded itself. Such an owner counts as existing."""
        return uid in self._server.absent_owners

    def get_scale(self, obj: Object) -> Object:
        """The `scale` subresource of an object's current version: its replicas, and its selector as text."""
        kind = self.kinds.of(obj)
        return read_scale(kind, self._server.current(kind, obj))

    def usage_of(self, pod: Object) -> Mapping[str, Amounts] | None:
        """What each of a pod's containers uses, as the metrics API tells. `None` if it has no metrics."""
        return self._server.usage(pod)

    def budgets_of(self, pod: Object) -> Sequence[Object]:
        """The disruption budgets that select a pod."""
        return budgets_of(self._server.store, pod)

    def _served(self, spelling: str) -> Kind | None:
        """`None` for a kind whose definition is yet to be installed on demand."""
        kind = self.kinds.find(spelling)
        if kind is not None or self._server.definitions.expected_resource(spelling):
            return kind
        return self.kinds.named(spelling)

    def _table(self, spelling: str) -> Table:
        kind = self._served(spelling)
        resource = self._server.definitions.expected_resource(spelling) if kind is None else stored_resource(kind)
        return self._server.store.table(resource or "")
