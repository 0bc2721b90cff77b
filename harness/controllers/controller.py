"""`Controller`: the reconcile loop.

A controller costs one watch until the first object of its kind appears. Only then does it set up the rest.
"""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from harness.api import Api
from harness.core.clock import Duration, seconds
from harness.core.errors import ConfigError
from harness.core.workqueue import CONTROLLER_BACKOFF, WorkQueue
from harness.model.frozen import Json
from harness.model.manifests import Source, read_manifests
from harness.model.objects import Key, Object, controller_of, controller_reference, full_name, key_of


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

    _backoff = CONTROLLER_BACKOFF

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
        self._check_definition()
        try:
            self._kind = api.server.kinds.named(self.kind)
            for kind in self.owns:
                api.server.kinds.named(kind)
        except ValueError as error:
            raise ConfigError(f"{type(self).__name__}: {error} (a custom kind needs its CRD applied first)") from None
        self.name = name or self.name or type(self).__name__
        self.api = api.acting_as(self.name)
        self._objects = api.objects(self.kind)
        self._queue = WorkQueue(api.loop, self._process, self._backoff)
        self._gone: dict[Key, list[Object]] = {}
        self._minds_removal = type(self).removed is not Controller.removed
        self._is_set_up = False
        api.watch(self.kind, self._on_change)

    def enqueue(self, obj: Object | Key) -> None:
        """Reconcile an object of this controller's kind soon. A key is its namespace and name."""
        if not isinstance(obj, (tuple, Mapping)):
            raise TypeError(f"{type(self).__name__} can reconcile an object or a (namespace, name), not {obj!r}")
        self._queue.add(obj if isinstance(obj, tuple) else key_of(obj))

    def watch(self, kind: str, affected: Callable[[Object], Object | Iterable[Object | Key] | None]) -> None:
        """When an object of another kind changes, reconcile what `affected` returns for its old and its new version."""

        def wake(old: Object | None, new: Object | None) -> None:
            for version in filter(None, (old, new)):
                found = affected(version) or ()
                for obj in [found] if isinstance(found, (Object, str)) else found:
                    self.enqueue(obj)

        # Later, on the loop: a user's function that raises inside a write would leave that write half announced.
        self.api.watch(kind, lambda old, new: self.api.loop.call_soon(partial(wake, old, new)))

    def create_owned(self, owner: Object, manifest: Source) -> Object:
        """Create an object that `owner` controls, by default in its namespace. It is collected when the owner goes."""
        content = _only_manifest(manifest)
        kind, metadata = self.api.server.kinds.of(content), {**(content.get("metadata") or {})}
        namespace = (metadata.get("namespace") or owner.namespace or "default") if kind.namespaced else ""
        if owner.namespace and namespace != owner.namespace:
            place = f'in the namespace "{namespace}"' if namespace else "which has no namespace"
            raise ValueError(f"{owner.kind} {full_name(owner)} can't own a {kind.kind} {place}")
        if namespace:
            metadata["namespace"] = namespace
        metadata["ownerReferences"] = [*(metadata.get("ownerReferences") or ()), controller_reference(owner)]
        return self.api.create({**content, "metadata": metadata})

    def _check_definition(self) -> None:
        title = type(self).__name__
        if "_queue" in vars(self):
            raise ConfigError(f"this {title} runs in a cluster already; make one for each cluster")
        if not self.kind:
            raise ConfigError(f'{title} names no kind to reconcile; set one, as in kind = "ConfigMap"')
        if isinstance(self.owns, str):
            raise ConfigError(f'{title}.owns is a list of kinds; write ["{self.owns}"]')
        if type(self).reconcile is Controller.reconcile:
            raise ConfigError(f"{title} has no method reconcile(self, obj)")
        for method in ("reconcile", "removed", "wants", "setup"):
            if inspect.iscoroutinefunction(getattr(self, method)):
                raise TypeError(f"{title}.{method} is a coroutine function; a reconciler is a plain one")

    def _on_change(self, old: Object | None, new: Object | None) -> None:
        if new is not None and self.wants(old, new):
            self._queue.add(key_of(new))
        if self._minds_removal and old is not None and (new is None or new.uid != old.uid):
            self._gone.setdefault(key_of(old), []).append(old)
            self._queue.add(key_of(old))
        elif new is None and old is not None:
            self._queue.cancel_timer(key_of(old))

    def _on_owned_change(self, old: Object | None, new: Object | None) -> None:
        for obj in (old, new):
            if obj is not None and (reference := controller_of(obj)) and reference["kind"] == self._kind.kind:
                self._queue.add((obj.namespace if self._kind.namespaced else "", reference["name"]))

    def _process(self, key: Key) -> None:
        if not self._is_set_up:
            self._is_set_up = True
            for kind in self.owns:
                self.api.watch(kind, self._on_owned_change)
            self.setup()
        self._queue.cancel_timer(key)
        if key in self._gone:
            versions = self._gone[key]
            while versions:
                self.removed(versions[0])
                del versions[0]
            del self._gone[key]
        if (obj := self._objects.get(key)) is not None and (delay := self.reconcile(obj)) is not None:
            self._queue.add_after(key, self._seconds(delay))

    def _seconds(self, delay: Duration) -> float:
        try:
            return seconds(delay)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{type(self).__name__}.reconcile must return None or a delay: {error}") from None


def _only_manifest(source: Source) -> Json:
    manifests = read_manifests(source)
    if len(manifests) != 1:
        raise ValueError(f"create_owned takes one object, got {len(manifests)}")
    content: Json = manifests[0].content
    return content
