"""The faults that a client's request can meet, and the reactor that notes requests and brings one about."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from harness.api import Api, direct
from harness.core.action import Action
from harness.core.chain import Chain, SimpleReactor
from harness.core.errors import ApiError, LostResponse, ScriptedException
from harness.faults.crashes import Crash, Supervisor
from harness.model.frozen import dig

_WRITES = ("api.create", "api.update", "api.patch", "api.delete", "api.evict", "api.bind")


@dataclass(frozen=True, slots=True)
class NotedRequest:
    """One request of a client. Requests of two runs are equal if they ask for the same."""

    verb: str
    kind: str | None
    target: str
    action: Action = field(compare=False)
    is_supervised: bool = field(compare=False)
    is_conditional: bool = field(compare=False)
    """Whether it names the current version of an object, so that another's write would make it conflict."""

    @property
    def wrote(self) -> bool:
        return self.action.point in _WRITES and not self.action.failed

    def __str__(self) -> str:
        return " ".join(filter(None, (self.verb, self.kind, self.target)))


@dataclass(frozen=True, slots=True)
class Fault:
    """One way in which a request can go wrong."""

    name: str
    description: str
    can_strike: Callable[[NotedRequest], bool]
    strike: Callable[[Api, Supervisor, Action], Any]
    """A reaction."""


def _raising(make_error: Callable[[], BaseException]) -> Callable[[Api, Supervisor, Action], None]:
    def strike(api: Api, supervisor: Supervisor, action: Action) -> None:
        raise make_error()

    return strike


def _write_first(api: Api, supervisor: Supervisor, action: Action) -> None:
    """Only the version changes, so that what the test asserts about the object is as true as before."""
    current = api.find(str(action.kind), action.name or "", action.namespace or "")
    if current is not None:
        direct.touch(api.acting_as("another-writer"), current)


def _kill(api: Api, supervisor: Supervisor, action: Action) -> None:
    supervisor.is_dead = True
    raise ScriptedException(Crash(), takes_effect=True)


def _watch_ending_with(*events: Any) -> Callable[[Api, Supervisor, Action], list[Any]]:
    return lambda api, supervisor, action: list(events)


def _is_watch(request: NotedRequest) -> bool:
    return request.verb == "watch"


_EXPIRED = {"type": "ERROR", "object": ApiError(410, "too old resource version").to_status()}

FAULTS = {
    fault.name: fault
    for fault in (
        Fault("error", "500, with nothing stored", lambda request: True, _raising(lambda: ApiError(500))),
        Fault("throttle", "429 with Retry-After", lambda request: True, _raising(lambda: ApiError(429, retry_after=1))),
        Fault("conflict", "somebody else wrote first", lambda request: request.is_conditional, _write_first),
        Fault("lost-response", "stored, but answered with 504", lambda request: request.wrote, _raising(LostResponse)),
        Fault("watch-end", "the watch ends", _is_watch, _watch_ending_with()),
        Fault("watch-expired", "the watch expires with 410", _is_watch, _watch_ending_with(_EXPIRED)),
        Fault("crash", "killed after the write", lambda request: request.wrote and request.is_supervised, _kill),
    )
}


class Injector:
    """Notes the clients' requests to any number of clusters, and lets `fault` strike the one with this number."""

    def __init__(self, fault: Fault | None = None, number: int = 0) -> None:
        self.requests: list[NotedRequest] = []
        self._fault = fault
        self._number = number

    def attach(self, api: Api, supervisor: Supervisor) -> Callable[[], None]:
        """Returns the function that detaches it."""
        chain = Chain("fault-sweep", api.runtime.log)
        chain.reactors.append(SimpleReactor("api.*", lambda action: self._react(api, supervisor, action)))
        api.reactors.chains.insert(0, chain)  # First, so that it also sees the requests that the test scripts.
        return lambda: api.reactors.chains.remove(chain)

    def _react(self, api: Api, supervisor: Supervisor, action: Action) -> Any:
        if action.actor != "client":
            return None
        if supervisor.is_dead:
            raise ScriptedException(Crash())
        target = "/".join(filter(None, (action.namespace, action.name, action.subresource)))
        body = action.object if action.point == "api.update" else action.patch
        is_conditional = bool(dig(body, ("metadata", "resourceVersion")))
        verb = action.point.removeprefix("api.")
        self.requests.append(NotedRequest(verb, action.kind, target, action, supervisor.is_running, is_conditional))
        if self._fault is not None and len(self.requests) == self._number:
            return self._fault.strike(api, supervisor, action)
        return None
