"""The request path: every call passes through `handle`, whoever makes it.

A client's request has been authorized by then, in `rest.Gate`; the test and the components may do everything.
The stages are reactors, decode, mutate, validate, admit and store. Reactors come before decoding so that a
test can fail any request, even a malformed one, and so that the log shows refused requests too. The last four stages
are `ApiServer.write`, which the server's own writes share. A verb that stores no new object skips those it has no use
for.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, NoReturn

from harness.api.bodies import stand_in_object
from harness.api.call import TEST_ACTOR, Call, Result
from harness.api.errors import Superseded
from harness.api.options import CollectionOptions, ContainerOptions, Options, WriteOptions
from harness.api.scale import scale_of
from harness.api.scripted_errors import as_a_server_says
from harness.api.server import ApiServer
from harness.api.users import ADMINISTRATOR
from harness.api.verbs import binding, containers, deletion, eviction, reading, reviews, unchecked
from harness.api.verbs.decoding import decode
from harness.core.action import Action
from harness.core.errors import ApiError, NotFound
from harness.model.frozen import FrozenDict
from harness.model.objects import Object, key_of

StandIn = Callable[[Any], Any]
"""Turns what a reactor returned into the call's result, or into `None` if it makes no sense."""


def handle(server: ApiServer, call: Call[Any], stand_in: StandIn = stand_in_object) -> Result:
    """Carry out a call. A refusal is an `ApiError`, and what a reactor scripts is a `Failure`."""
    if not call.key[1]:
        if call.verb == "deletecollection":
            return _delete_collection(server, call)
        call = _with_generated_name(server, call)

    route = (call.verb, call.subresource)
    verb = _BY_SUBRESOURCE[route] if route in _BY_SUBRESOURCE else _VERBS[call.verb]
    action = _action_of(server, call, verb)
    result = _NO_RESULT

    def serve() -> Any:
        nonlocal result
        result = verb.serve(server, call)
        return result.value

    chains = None if verb.is_scriptable and call.actor != TEST_ACTOR else ()
    outer_cause, server.store.cause = server.store.cause, action
    try:
        value = server.runtime.reactors.step(action, serve, stand_in, chains)
    except ApiError as error:
        if call.from_wire and not error.has_own_message:
            raise as_a_server_says(error, call) from None
        raise
    finally:
        server.store.cause = outer_cause
    return Result(value) if result is _NO_RESULT else result


def _write(server: ApiServer, call: Call[WriteOptions], attempts: int = 5) -> Result:
    """A create, an update or a patch."""
    if call.kind in reviews.KINDS:
        return reviews.answer(server, call)
    try:
        write = decode(server, call)
        stored = server.write(write)
    except Superseded:
        if attempts == 1:
            raise
        return _write(server, call, attempts - 1)
    if call.subresource == "scale":
        return Result(scale_of(call.kind, stored))
    return Result(stored, 201 if write.old is None else 200)


def connect(server: ApiServer, call: Call[ContainerOptions]) -> None:
    """Admit an exec, whose call is handled only once its input is read. Only a refusal is an action."""
    try:
        containers.check_exec(server, call)
    except ApiError as error:
        refusal = error

        def refuse() -> NoReturn:
            raise refusal

        server.runtime.reactors.step(_action_of(server, call, _EXEC), refuse, chains=())


class Verb(NamedTuple):
    """How one kind of call is served, and the point at which it is an action."""

    point: str
    serve: Callable[[ApiServer, Call[Any]], Result]
    is_scriptable: bool = True


_NO_RESULT = Result(None)
_EXEC = Verb("api.exec", containers.execute)
_BIND = Verb("api.bind", binding.bind)
_EVICT = Verb("api.evict", eviction.evict)
_VERBS = {
    "get": Verb("api.get", reading.get),
    "list": Verb("api.list", reading.list_page),
    "watch": Verb("api.watch", reading.watch),
    "create": Verb("api.create", _write),
    "update": Verb("api.update", _write),
    "patch": Verb("api.patch", _write),
    "delete": Verb("api.delete", deletion.delete),
    "deletecollection": Verb("api.delete", deletion.delete),
    "load": Verb("api.create", unchecked.load, is_scriptable=False),
    "touch": Verb("api.update", unchecked.touch, is_scriptable=False),
}
_BY_SUBRESOURCE: dict[tuple[str, str | None], Verb] = {
    ("create", "binding"): _BIND,
    ("create", "eviction"): _EVICT,
    ("create", "token"): Verb("api.create", reviews.issue_token),
    ("create", "exec"): _EXEC,
    ("get", "exec"): _EXEC,
    ("get", "log"): Verb("api.log", containers.read_log),
}


def point_of(verb: str, subresource: str | None) -> str | None:
    """The point at which such a call is an action, if there is such a call."""
    found = _BY_SUBRESOURCE.get((verb, subresource)) or _VERBS.get(verb)
    return None if found is None else found.point


def _action_of(server: ApiServer, call: Call[Any], verb: Verb) -> Action:
    """The one place where a call becomes an action."""
    namespace, name = call.key
    obj = call.about
    if obj is None and name:
        obj = server.find(call.kind, call.key)
    action = Action(verb.point, call.actor, call.kind.kind, namespace or None, name or None, obj)
    if call.user is not ADMINISTRATOR:
        action.user = call.user.name
    if isinstance(call.options, Options) and call.options.dry_run:
        action.dry_run = True
    if verb is _BIND:
        action.node = call.body.node
        return action
    if verb is not _EVICT:
        action.subresource = call.subresource
    if obj is not None and call.kind.resource == "pods" and isinstance(spec := obj.get("spec"), dict):
        action.node = spec.get("nodeName")
    if call.verb == "patch":
        action.patch = call.body
    elif call.verb == "load" and call.options.replaces is not None:
        action.point = "api.update"
    elif call.subresource in ("log", "exec"):
        action.container = call.options.container or containers.only_container(obj)
        action.command = call.options.command
        action.stdin = call.options.stdin
    return action


def _with_generated_name(server: ApiServer, call: Call[Any]) -> Call[Any]:
    """The name is drawn before the reactors run, so that they and the log see it."""
    if call.verb != "create" or call.about is None or call.kind in reviews.KINDS:
        return call
    namespace, metadata = call.key[0], call.about["metadata"]
    prefix = metadata.get("generateName")
    if not prefix or not isinstance(prefix, str):
        return call
    name = server.free_name(call.kind, namespace, prefix)
    named = Object(call.about, metadata=FrozenDict(metadata, name=name))
    body = call.body if call.from_wire else named
    return call._replace(key=(namespace, name), about=named, body=body, has_generated_name=True)


def _delete_collection(server: ApiServer, call: Call[CollectionOptions]) -> Result:
    """Each object is deleted by a call, and so an action, of its own."""
    page = server.lister.page(call.kind, call.key, call.options.query)
    for obj in page.objects:
        with suppress(NotFound):
            handle(server, call._replace(key=key_of(obj), options=call.options.each))  # type: ignore[arg-type]
    return Result(page.objects, metadata=page.metadata)
