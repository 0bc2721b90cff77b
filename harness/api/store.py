"""The store: the current version of every object, indexes over them, and who is told of a change.

Handlers are called inside the write, so nobody ever has a stale view. In return a handler may only update its own
caches and add work to a queue: it must not write, and must not raise.
"""

from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager

from harness.core.loop import Loop
from harness.model.objects import Key, Object, key_of, with_metadata

Handler = Callable[[Object | None, Object | None], object]
"""Gets the old and the new version. The old is `None` for a creation, and the new for a removal."""
Indexer = Callable[[Object], Collection[Hashable]]
"""The values under which an object is to be found."""


class Index:
    """The objects of one kind by some value, in the order in which they got it."""

    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        self._buckets: dict[Hashable, dict[Key, Object]] = {}

    def __getitem__(self, value: Hashable) -> Collection[Object]:
        """A live view: copy it before writing while you iterate."""
        bucket = self._buckets.get(value)
        return () if bucket is None else bucket.values()

    def update(self, key: Key, old: Object | None, new: Object | None) -> None:
        values = () if new is None else self._indexer(new)
        if old is not None and (previous := self._indexer(old)) != values:
            for value in previous:
                if value not in values and (bucket := self._buckets.get(value)) is not None:
                    bucket.pop(key, None)
                    if not bucket:
                        del self._buckets[value]
        if new is not None:
            for value in values:
                self._buckets.setdefault(value, {})[key] = new


class Table:
    """The objects of one resource."""

    def __init__(self) -> None:
        self.objects: dict[Key, Object] = {}
        self.handlers: list[Handler] = []
        self._indexes: dict[Indexer, Index] = {}

    def index(self, indexer: Indexer) -> Index:
        """Built on first use, and shared by all who pass the same function."""
        index = self._indexes.get(indexer)
        if index is None:
            index = self._indexes[indexer] = Index(indexer)
            for key, obj in self.objects.items():
                index.update(key, None, obj)
        return index

    def set(self, key: Key, new: Object | None) -> Object | None:
        old = self.objects.get(key)
        if new is None:
            del self.objects[key]
        else:
            self.objects[key] = new
        for index in self._indexes.values():
            index.update(key, old, new)
        return old


class Store:
    def __init__(self, loop: Loop) -> None:
        self.version = 0
        self.tables: dict[str, Table] = {}
        self.handlers: list[Handler] = []
        """Told of every change to any table."""
        self._loop = loop
        self._uncommitted: list[tuple[Table, Key, Object | None, Object | None]] | None = None

    def table(self, resource: str) -> Table:
        table = self.tables.get(resource)
        if table is None:
            table = self.tables[resource] = Table()
        return table

    def put(self, resource: str, obj: Object) -> Object:
        """Store an object under the next version."""
        self.version += 1
        stored = with_metadata(obj, resourceVersion=str(self.version))
        self._change(self.table(resource), key_of(stored), stored)
        return stored

    def restore(self, resource: str, obj: Object) -> Object:
        """Store an object under the version that it has."""
        self.version = max(self.version + 1, int(obj["metadata"]["resourceVersion"]))
        self._change(self.table(resource), key_of(obj), obj)
        return obj

    def remove(self, resource: str, key: Key) -> None:
        self.version += 1
        self._change(self.table(resource), key, None)

    @contextmanager
    def transaction(self, *, commit: bool = True) -> Iterator[None]:
        """Writes show in tables and indexes at once. Handlers hear of them at the end, unless they are undone."""
        outer, version = self._uncommitted, self.version
        changes = self._uncommitted = []
        succeeded = False
        try:
            yield
            succeeded = commit
        finally:
            self._uncommitted = outer
            if not succeeded:
                self.version = version
                for table, key, old, _ in reversed(changes):
                    table.set(key, old)
            elif outer is not None:
                outer.extend(changes)
            else:
                for table, _, old, new in changes:
                    self._announce(table, old, new)

    def _change(self, table: Table, key: Key, new: Object | None) -> None:
        old = table.set(key, new)
        if self._uncommitted is None:
            self._announce(table, old, new)
        else:
            self._uncommitted.append((table, key, old, new))

    def _announce(self, table: Table, old: Object | None, new: Object | None) -> None:
        self._loop.changes += 1
        for handler in table.handlers:
            handler(old, new)
        for handler in self.handlers:
            handler(old, new)
