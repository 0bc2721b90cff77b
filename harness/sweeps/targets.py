"""What a fault can strike: a client's request, or a change as it reaches a program's watch."""

from __future__ import annotations

import re
import sys
from collections.abc import Hashable
from dataclasses import KW_ONLY, dataclass
from types import FrameType
from typing import Any, NamedTuple

from harness.api import Api
from harness.core.action import Action
from harness.model.frozen import dig

EVENT = "event"
"""Stands where a request has its verb."""
WRITES = ("create", "update", "patch", "delete", "evict", "bind")

_NUMBERED = re.compile(r"[a-z0-9]*[0-9][a-z0-9]*")


class Aim(NamedTuple):
    """The n-th request with this meaning, whatever its name or what comes between. With no verb, the n-th of all."""

    program: str | None
    verb: str | None
    kind: str | None
    subresource: str | None
    number: int


@dataclass(slots=True, eq=False)
class Target:
    """What a run notes of a request or an event. It holds nothing that would keep the cluster alive."""

    aim: Aim
    text: str
    situation: Hashable
    """Equal for targets that the same code meets after the same step of the test."""
    subject: Hashable
    """Tells objects and patches apart within a situation."""
    _: KW_ONLY
    wrote: bool = False
    is_conditional: bool = False
    """Whether it names the current version of an object, so that another's write would make it conflict."""
    is_supervised: bool = False
    """Whether it is made inside `cluster.run`."""
    is_on_clock: bool = False
    """Whether its client waits in virtual time."""
    is_listed_from_cache: bool = False
    """Whether its program knows this kind by lists from the server's cache, and by no watch."""
    fills_new_cache: bool = False
    """Whether it is the first list of its kind from the server's cache since its program was restarted."""
    is_by_drain: bool = False
    """Whether the test's own `drain()` makes it, which acts as a client."""
    is_by_kopf: bool = False
    """Whether kopf itself makes it, and not one of its handlers."""
    spared: str | None = None
    """A fault that kopf does not survive here, whatever the operator does. It strikes only when asked for by name."""
    brings_step: bool = False
    """Whether it is how a running program would learn of a change that the test has made."""
    state_lasts: float | None = None
    """For an event, the seconds after which the state that it tells of is past, through no doing of its program."""

    @property
    def is_event(self) -> bool:
        return self.aim.verb == EVENT

    def __str__(self) -> str:
        return self.text


def names_version(action: Action) -> bool:
    body = action.object if action.point == "api.update" else action.patch
    if isinstance(body, list):
        return any(dig(step, ("path",)) == "/metadata/resourceVersion" for step in body)
    return bool(dig(body, ("metadata", "resourceVersion")))


def subject_of(action: Action) -> Hashable:
    """Numbered and generated names count as one, and so do patches to the same fields."""
    name = dig(action.object, ("metadata", "generateName")) or action.name or ""
    return action.namespace, _NUMBERED.sub("#", str(name)), _outline(action.patch)


def lasting_name(api: Api, program: str) -> str:
    """A container goes by its workload, as its pod's name depends on chance and on the template."""
    namespace, _, rest = program.partition("/")
    pod_name, _, container = rest.partition("/")
    pod = api.find("Pod", pod_name, namespace) if container else None
    prefix = dig(pod, ("metadata", "generateName"))
    if pod is None or not prefix:
        return program
    workload = prefix.removesuffix("-").removesuffix(f"-{pod.labels.get('pod-template-hash')}")
    return f"{namespace}/{workload}/{container}"


def call_stack() -> int:
    """The same for two requests from the same line by the same calls, also when the module has been loaded anew."""
    frame: FrameType | None = sys._getframe()
    places = []
    while frame is not None:
        places.append((frame.f_code.co_filename, frame.f_lasti))
        frame = frame.f_back
    return hash(tuple(places))


def _outline(patch: Any, depth: int = 3) -> Hashable:
    if isinstance(patch, list):
        return tuple(str(dig(step, ("path",))) for step in patch)
    if isinstance(patch, dict) and depth:
        return tuple((_NUMBERED.sub("#", key), _outline(value, depth - 1)) for key, value in patch.items())
    return patch is None
