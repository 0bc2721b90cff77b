"""The subresources that reach into a pod's container: `log` and `exec`."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from harness.api import Api
from harness.core.action import Action
from harness.core.errors import ApiError, Failure, ScriptedException, Unsupported
from harness.model.frozen import dig
from harness.model.objects import Object
from harness.transport.exec_result import ExecResult
from harness.transport.rest.exec import STDERR, STDOUT, ExecSession, as_exec_result
from harness.transport.rest.logs import LogStream, log_options
from harness.transport.rest.messages import TEXT, Request, Response
from harness.transport.rest.routes import Route

_CONTAINER_LISTS = {
    "initContainers": "initContainerStatuses",
    "containers": "containerStatuses",
    "ephemeralContainers": "ephemeralContainerStatuses",
}


def read_log(api: Api, route: Route, request: Request) -> Response:
    options = log_options(request, route.name, api.clock)
    response = Response(200, content_type=TEXT)

    def real() -> str:
        pod = api.get("Pod", route.name, route.namespace)
        container = _container(pod, request)
        if not pod["spec"].get("nodeName"):
            response.code = 204
            return ""
        source = api.server.containers.log if api.server.containers else api.server.log_source
        if source is None:
            raise Unsupported('a cluster without agents has no logs; script them: react("api.log", returns="text")')
        log = source(pod, container, request.flag("previous"))
        stream = LogStream(api.runtime, f"following the log of {route.namespace}/{route.name}", log, options)
        if request.flag("follow"):
            response.stream = stream
            return ""
        return stream.read_so_far().decode(errors="surrogateescape")

    text = api.reactors.step(_action("api.log", api, route, request), real, _as_text)
    response.body = text.encode(errors="surrogateescape")
    return response


def open_exec(
    api: Api, route: Route, request: Request, guard: Callable[[Callable[[], ExecResult]], ExecResult]
) -> Response:
    """`guard` runs a later part of the request as the handler does the first: under the lock, and settling after."""
    command = request.query.get("command", [])
    action = partial(_action, "api.exec", api, route, request, command=command)
    try:
        _check_exec(api.get("Pod", route.name, route.namespace), request)
    except ApiError as refusal:
        api.reactors.step(action(), partial(_raise, refusal), chains=())

    if request.headers["upgrade"].lower() != "websocket":
        # kubectl tries SPDY after any refusal of its WebSocket, and then shows only this answer.
        raise Unsupported(f"exec is served only over WebSocket, and only if an api.exec reactor answers for {command}")

    def unscripted() -> ExecResult:
        raise Unsupported(
            f"nothing runs in a container, so say what {command} does: "
            'cluster.react("api.exec", returns=ExecResult("output", exit_code=0))'
        )

    def execute(stdin: str | None) -> ExecResult:
        return api.reactors.step(action(stdin=stdin), unscripted, as_exec_result)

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


def _action(point: str, api: Api, route: Route, request: Request, **details: Any) -> Action:
    pod = api.find("Pod", route.name, route.namespace)
    containers = dig(pod, ("spec", "containers")) or []
    container = request.text("container") or (containers[0]["name"] if len(containers) == 1 else None)
    details |= {"container": container, "node": dig(pod, ("spec", "nodeName")), "subresource": route.subresource}
    return Action(point, api.actor, "Pod", route.namespace, route.name, pod, **details)


def _container(pod: Object, request: Request) -> str:
    names = [each["name"] for key in _CONTAINER_LISTS for each in pod["spec"].get(key) or ()]
    name = request.text("container")
    if not name and len(pod["spec"]["containers"]) != 1:
        raise ApiError(
            400, f"a container name must be specified for pod {pod.name}, choose one of: [{' '.join(names)}]"
        )
    if name and name not in names:
        raise ApiError(400, f"container {name} is not valid for pod {pod.name}")
    return name or pod["spec"]["containers"][0]["name"]


def _check_exec(pod: Object, request: Request) -> None:
    container = _container(pod, request)
    if not pod["spec"].get("nodeName"):
        raise ApiError(400, f"pod {pod.name} does not have a host assigned")
    if "upgrade" not in request.headers:
        raise ApiError(400, "Upgrade request required")
    if not any(map(request.flag, ("stdin", "stdout", "stderr"))):
        raise ApiError(400, "you must specify at least 1 of stdin, stdout, stderr")
    statuses = (each for key in _CONTAINER_LISTS.values() for each in dig(pod, ("status", key)) or ())
    if any(each["name"] == container and dig(each, ("state", "running")) is None for each in statuses):
        raise ApiError(500, f'container not found ("{container}")')


def _raise(error: ApiError) -> NoReturn:
    raise error


def _as_text(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return value if isinstance(value, str) else None
