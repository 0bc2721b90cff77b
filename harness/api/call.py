"""`Call`: one request to the API server, in the same form whoever makes it.

`Api`, the test's own hands and the REST layer do nothing but build calls, and `pipeline.handle` carries them out. A
rule that is written there therefore holds for all three.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from harness.api.kinds import Kind
from harness.api.users import User
from harness.model.frozen import Json
from harness.model.objects import Key, Object

OptionsT = TypeVar("OptionsT")

TEST_ACTOR = "test"
"""The test's own hands, which no reactor intercepts."""


class Call(NamedTuple, Generic[OptionsT]):
    """What is asked, of what, and by whom."""

    verb: str
    """As RBAC names it. The harness adds `load` and `touch`, which store an object with no checks."""
    kind: Kind
    key: Key
    """The namespace and the name. The name is empty for a collection, and for a create with `generateName`."""
    subresource: str | None
    user: User
    options: OptionsT
    body: Any
    """The object or the patch, not yet decoded. Each of the other verbs says what it takes here."""
    actor: str
    """The component, client or test that the action log names."""
    about: Object | None = None
    """The object that the action shows, if not the stored one."""
    from_wire: bool = False
    """A client's call is meant for whatever has the name. Any other is meant for the very object `about`."""
    has_generated_name: bool = False
    """A real server draws the name only after mutating admission, which therefore must not show it."""


@dataclass(slots=True)
class Result:
    """The answer to a call."""

    value: Any
    """The action's outcome, or what a reactor gave in its place."""
    code: int = 200
    """201 for a write that made the object, and 204 for a log that can't exist yet."""
    is_gone: bool = False
    """A delete has removed the object, and not only marked it."""
    metadata: Json | None = None
    """That of a list."""
