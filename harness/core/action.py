"""`Action`: one thing that a component, a client or the test did."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from datetime import datetime
from typing import Any, Self

from harness.core.clock import DEFAULT_START, format_duration
from harness.core.points import point_named
from harness.core.status import Status


@dataclass(slots=True, eq=False, repr=False)
class Action:
    """What happened at an extension point. Reactors see it before it has an outcome."""

    point: str
    actor: str = ""
    kind: str | None = None
    namespace: str | None = None
    name: str | None = None
    object: Any = None
    """What it is about: the object as submitted for a create or an update, otherwise as it was stored."""
    _: KW_ONLY
    user: str | None = None
    """Who made a request, unless it was the administrator."""
    subresource: str | None = None
    patch: Any = None
    node: str | None = None
    nodes: Sequence[Any] = ()
    handle: Any = None
    plugin: str | None = None
    """The plugin or reactor that decided it, if one did."""
    command: Any = None
    stdin: str | None = None
    path: str | None = None
    container: str | None = None
    program: str | None = None
    """The name of the program that made the request."""
    outcome: Any = None
    """The step's result, the plugin's `Status` or score, or the exception that failed it."""
    failed: bool = False
    time: datetime = field(default=DEFAULT_START, init=False)
    delay: float = field(default=0, init=False)
    """The seconds for which reactors held the request back, from `time` on."""
    dry_run: bool = field(default=False, init=False)
    """The request asked for nothing to be stored."""
    index: int = field(default=-1, init=False)
    """Its place in the cluster's log, from 0."""

    @classmethod
    def about(cls, point: str, actor: str, obj: Any, **details: Any) -> Self:
        """An action about a Kubernetes object."""
        metadata = obj["metadata"]
        return cls(point, actor, obj.get("kind"), metadata.get("namespace"), metadata.get("name"), obj, **details)

    def conclude(self, status: Status, plugin: str | None = None) -> None:
        """Note a plugin's answer as the outcome."""
        self.outcome = status
        self.plugin = plugin
        self.failed = not status.ok and not status.timeout

    def deep_copy(self) -> Self:
        """An independent copy. It shares the handle, and the objects, which are read-only."""
        twin = copy.copy(self)
        twin.nodes = list(self.nodes)
        return twin

    def describe(self) -> str:
        """What it was about and how it ended, in one line."""
        point = point_named(self.point)
        subject = "/".join(part for part in (self.namespace, self.name, self.subresource) if part)
        words = [self.kind if point.is_request else None, subject]
        words += [self.command if isinstance(self.command, str) else " ".join(self.command or ())]
        words += [self.container or self.path]
        if self.node:
            words.append(f"-> {self.node}" if point.binds else f"on {self.node}")
        elif len(self.nodes):
            words.append("on 1 node" if len(self.nodes) == 1 else f"on {len(self.nodes)} nodes")
        if point.is_request:
            words.append(f"by {self.program or self.actor}")
            words.append(self.user and f"as {self.user}")
            words.append(f"(delayed {format_duration(self.delay)})" if self.delay else None)
            words.append("(dry run)" if self.dry_run else None)
        elif not subject:
            words.insert(0, self.plugin)
        text = " ".join(word for word in words if word)
        return f"{text}: {self.outcome}" if self.failed or type(self.outcome) is int else text

    def columns(self, start: datetime) -> tuple[str, str, str, str]:
        return f"#{self.index}", f"+{format_duration((self.time - start).total_seconds())}", self.point, self.describe()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.point} {self.describe()}>"


FIELDS = tuple(entry.name for entry in fields(Action))
