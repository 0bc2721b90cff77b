"""The subresources that reach into a pod's container: `log` and `exec`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from harness.api import Api, rest
from harness.core.errors import Failure, ScriptedException, Unsupported
from harness.transport.exec_result import ExecResult
from harness.transport.rest.exec import STDERR, STDOUT, ExecSession, as_exec_result
from harness.transport.rest.logs import LogStream, log_options
from harness.transport.rest.messages import TEXT, Request, Response

Guard = Callable[[Callable[[], ExecResult]], ExecResult]
"""Runs a later part of a request as the handler does the first: under the lock, and settling after."""


def read_log(api: Api, target: rest.ResourceRequest, request: Request) -> Response:
    shown = log_options(request, target.name, api.clock)
    response = Response(200, content_type=TEXT)

    def read(log: Any) -> str:
        stream = LogStream(api.runtime, f"following the log of {target.namespace}/{target.name}", log, shown)
        if request.flag("follow"):
            response.stream = stream
            return ""
        return stream.read_so_far().decode(errors="surrogateescape")

    options = rest.ContainerOptions(request.text("container"), previous=request.flag("previous"))
    result = rest.Rest(api).log(target, options, read, _as_text)
    response.code = result.code
    response.body = result.value.encode(errors="surrogateescape")
    return response


def open_exec(api: Api, verb: str, target: rest.ResourceRequest, request: Request, guard: Guard) -> Response:
    verbs = rest.Rest(api)
    command = request.query.get("command", [])
    options = rest.ContainerOptions(request.text("container"), command=command, stream_fault=_stream_fault(request))
    verbs.connect(verb, target, options)

    if request.headers["upgrade"].lower() != "websocket":
        # kubectl tries SPDY after any refusal of its WebSocket, and then shows only this answer.
        raise Unsupported(f"exec is served only over WebSocket, and only if an api.exec reactor answers for {command}")

    def execute(stdin: str | None) -> ExecResult:
        return verbs.exec(verb, target, replace(options, stdin=stdin), ExecResult, as_exec_result)

    def execute_later(stdin: str) -> ExecResult | str:
        try:
            return guard(partial(execute, stdin))
        except ScriptedException as scripted:
            raise scripted.original from None
        except (Failure, Unsupported) as error:
            return str(error)

    # A terminal has one output.
    wanted = {STDOUT: request.flag("stdout"), STDERR: request.flag("stderr") or request.flag("tty")}
    session = ExecSession(execute_later, {key: STDOUT if request.flag("tty") else key for key in wanted if wanted[key]})
    if not request.flag("stdin") or not api.reactors.at("api.exec"):
        session.report(execute(None))
        session.end_input()
    return Response(101, session=session)


def _stream_fault(request: Request) -> str:
    if "upgrade" not in request.headers:
        return "Upgrade request required"
    if not any(map(request.flag, ("stdin", "stdout", "stderr"))):
        return "you must specify at least 1 of stdin, stdout, stderr"
    return ""


def _as_text(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return value if isinstance(value, str) else None
