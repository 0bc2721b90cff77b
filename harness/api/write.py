"""`Write`: a change on its way to the store, as admission steps see it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from harness.api.access.control import AccessControl
from harness.api.call import Call
from harness.api.kinds import Kind, Kinds
from harness.api.ownership import ManagedFields
from harness.api.store import Index, Indexer, Store
from harness.api.users import User
from harness.api.webhooks.endpoints import Endpoints
from harness.core.runtime import Runtime
from harness.model.objects import Key, Object

Operation = Literal["CREATE", "UPDATE", "DELETE", "CONNECT"]
"""As in Kubernetes, a binding and an eviction are a `CREATE` of a pod's subresource, and an exec is a `CONNECT`."""


@dataclass(slots=True)
class Write:
    """One decoded call. Each stage of the request path reads it, and may replace `new`."""

    _store: Store
    runtime: Runtime
    kinds: Kinds
    access: AccessControl
    webhooks: Endpoints
    call: Call[Any]
    operation: Operation
    kind: Kind
    subresource: str | None
    """A call to `scale` is admitted twice: with Scale objects, and then with no subresource as the update it makes."""
    new: Object
    """For a binding, the pod as it will be. For a delete, an eviction or a connection, the stored object."""
    old: Object | None
    owners: ManagedFields | None = None
    """Who owns the fields of `new`, once that is worked out."""
    reinvoke: Callable[[], object] | None = None
    """A mutating step sets this to have the steps before it run again, and then to be called."""

    @property
    def user(self) -> User:
        return self.call.user

    @property
    def dry_run(self) -> bool:
        """Nothing will be stored, so a step must leave no trace either."""
        return bool(self.call.options.dry_run)

    @property
    def version(self) -> int:
        """The `resourceVersion` of the latest change to any object."""
        return self._store.version

    def warn(self, text: str) -> None:
        """Add a `Warning` header to the response."""
        self.call.options.warn(text)

    def cannot_evaluate(self, expression: str, reason: str) -> None:
        """Tell the test, once for each CEL expression, that this write was not checked against it."""
        subject = f'{self.kind.kind} "{self.new.name}"'
        message = f"{subject} was not checked against the CEL expression `{expression}`, because {reason}"
        self.runtime.warn_once(f"CEL {expression}", message)

    def objects(self, resource: str) -> Mapping[Key, Object]:
        """The stored objects of a resource, such as `storageclasses.storage.k8s.io`."""
        return self._store.table(resource).objects

    def index(self, resource: str, indexer: Indexer) -> Index:
        return self._store.table(resource).index(indexer)


AdmissionStep = Callable[[Write], Object | None]
"""Raises `ApiError` to refuse. A mutating step may return a changed object."""
