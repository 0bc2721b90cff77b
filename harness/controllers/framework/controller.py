"""`Controller`: the base class of users' controllers, and of the built-in ones."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import ClassVar, Self

from harness.api import Api
from harness.controllers.framework.forking import separate_copy
from harness.controllers.framework.worker import Worker
from harness.core.clock import Duration
from harness.core.errors import ConfigError
from harness.model.frozen import Json
from harness.model.manifests import Source, read_manifests
from harness.model.objects import Key, Object, controller_reference, full_name, key_of


class Controller:
    """Calls `reconcile` for an object of `kind` whenever it, or something that it owns, has changed.

    Reads and writes go through `self.api`. If a write fails, the object is tried again after a backoff.
    """

    kind: str = ""
    """What it reconciles, in any spelling that kubectl takes."""
    owns: Sequence[str] = ()
    """The kinds whose changes wake the object that controls them."""
    name: str = ""
    """The actor of its actions, and the source of its Events. It defaults to the name of the class."""
    api: Api

    # Spelt so that they can't collide with the attributes of a user's class.
    __component__: ClassVar[str] = "controllers"
    __worker__: Worker

    def reconcile(self, obj: Object, /) -> Duration | None:
        """Bring the cluster nearer to what the object asks for. Return a delay to be called again after it."""
        raise NotImplementedError

    def removed(self, obj: Object, /) -> None:
        """Called with the last version of an object that is gone."""

    def wants(self, old: Object | None, new: Object) -> bool:
        """Whether a creation or change calls for a `reconcile`. It runs inside the write, so it must only read."""
        return True

    def setup(self) -> None:
        """Called once, before the first `reconcile`: the place for `watch`."""

    def start(self, api: Api, name: str | None = None) -> None:
        """Join a cluster. `cluster.install` calls this."""
        _check_definition(self, api)
        self.name = name or self.name or type(self).__name__
        self.api = api.acting_as(self.name)
        self.__worker__ = Worker(self, reports_removals=type(self).removed is not Controller.removed)
        self.__worker__.start()

    def fork(self) -> Self | None:
        """The controller for a fork of the cluster to install, or `None` for none. By default it is a deep copy."""
        return separate_copy(self, without=("api", "__worker__"))

    def enqueue(self, obj: Object | Key) -> None:
        """Reconcile an object of this controller's kind soon. A key is its namespace and name."""
        if not isinstance(obj, (tuple, Mapping)):
            raise TypeError(f"{type(self).__name__} can reconcile an object or a (namespace, name), not {obj!r}")
        self.__worker__.queue.add(obj if isinstance(obj, tuple) else key_of(obj))

    def watch(self, kind: str, affected: Callable[[Object], Object | Iterable[Object | Key] | None]) -> None:
        """When an object of another kind changes, reconcile what `affected` returns for its old and its new version."""

        def wake(old: Object | None, new: Object | None) -> None:
            for version in filter(None, (old, new)):
                found = affected(version) or ()
                if isinstance(found, (Object, str)):
                    found = [found]
                for obj in found:
                    self.enqueue(obj)

        # Later, on the loop: a user's function that raises inside a write would leave that write half announced.
        self.api.watch(kind, lambda old, new: self.api.loop.call_soon(partial(wake, old, new)))

    def create_owned(self, owner: Object, manifest: Source) -> Object:
        """Create an object that `owner` controls, by default in its namespace. It is collected when the owner goes."""
        content = _only_manifest(manifest)
        kind = self.api.kinds.of(content)
        metadata = dict(content.get("metadata") or {})
        namespace = (metadata.get("namespace") or owner.namespace or "default") if kind.namespaced else ""
        if owner.namespace and namespace != owner.namespace:
            place = f'in the namespace "{namespace}"' if namespace else "which has no namespace"
            raise ValueError(f"{owner.kind} {full_name(owner)} can't own a {kind.kind} {place}")
        if namespace:
            metadata["namespace"] = namespace
        metadata["ownerReferences"] = [*(metadata.get("ownerReferences") or ()), controller_reference(owner)]
        return self.api.create({**content, "metadata": metadata})


def _check_definition(controller: Controller, api: Api) -> None:
    title = type(controller).__name__
    if "__worker__" in vars(controller):
        raise ConfigError(f"this {title} runs in a cluster already; make one for each cluster")
    if not controller.kind:
        raise ConfigError(f'{title} names no kind to reconcile; set one, as in kind = "ConfigMap"')
    if isinstance(controller.owns, str):
        raise ConfigError(f'{title}.owns is a list of kinds; write ["{controller.owns}"]')
    if type(controller).reconcile is Controller.reconcile:
        raise ConfigError(f"{title} has no method reconcile(self, obj)")
    for method in ("reconcile", "removed", "wants", "setup"):
        if inspect.iscoroutinefunction(getattr(controller, method)):
            raise TypeError(f"{title}.{method} is a coroutine function; a reconciler is a plain one")
    try:
        for kind in (controller.kind, *controller.owns):
            api.kinds.named(kind)
    except ValueError as error:
        raise ConfigError(f"{title}: {error} (a custom kind needs its CRD applied first)") from None


def _only_manifest(source: Source) -> Json:
    manifests = read_manifests(source)
    if len(manifests) != 1:
        raise ValueError(f"create_owned takes one object, got {len(manifests)}")
    content: Json = manifests[0].content
    return content
