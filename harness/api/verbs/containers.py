"""The subresources that reach into a pod's container: `log` and `exec`.

The body of either call is a function that turns the node's answer into the action's outcome.
"""

from __future__ import annotations

from harness.api.call import Call, Result
from harness.api.options import ContainerOptions
from harness.api.server import ApiServer
from harness.core.errors import ApiError, Unsupported
from harness.model.frozen import dig
from harness.model.objects import Object

_CONTAINER_LISTS = {
    "initContainers": "initContainerStatuses",
    "containers": "containerStatuses",
    "ephemeralContainers": "ephemeralContainerStatuses",
}


def read_log(server: ApiServer, call: Call[ContainerOptions]) -> Result:
    pod = server.get(call.kind, call.key)
    container = _container(pod, call.options.container)
    if not pod["spec"].get("nodeName"):
        return Result("", 204)
    if server.containers is None:
        raise Unsupported('a cluster without agents has no logs; script them: react("api.log", returns="text")')
    return Result(call.body(server.containers.log(pod, container, call.options.previous)))


def check_exec(server: ApiServer, call: Call[ContainerOptions]) -> None:
    pod = server.get(call.kind, call.key)
    server.admit(call, "CONNECT", pod, pod)
    container = _container(pod, call.options.container)
    if not pod["spec"].get("nodeName"):
        raise ApiError(400, f"pod {pod.name} does not have a host assigned")
    if call.options.stream_fault:
        raise ApiError(400, call.options.stream_fault)
    if server.containers is not None:
        server.containers.dial(pod)
    statuses = (each for key in _CONTAINER_LISTS.values() for each in dig(pod, ("status", key)) or ())
    if any(each["name"] == container and dig(each, ("state", "running")) is None for each in statuses):
        raise ApiError(500, f'container not found ("{container}")')


def execute(server: ApiServer, call: Call[ContainerOptions]) -> Result:
    options = call.options
    if server.containers is None:
        raise Unsupported(
            f"nothing runs in a container, so say what {options.command} does: "
            'cluster.react("api.exec", returns=ExecResult("output", exit_code=0))'
        )
    pod = server.get(call.kind, call.key)
    container = _container(pod, options.container)
    return Result(call.body(*server.containers.exec(pod, container, options.command or [], options.stdin)))


def only_container(pod: Object | None) -> str | None:
    """The container that is meant when a request names none."""
    containers = dig(pod, ("spec", "containers")) or []
    return containers[0]["name"] if len(containers) == 1 else None


def _container(pod: Object, requested: str) -> str:
    names = [each["name"] for key in _CONTAINER_LISTS for each in pod["spec"].get(key) or ()]
    name = requested or only_container(pod)
    if name is None:
        raise ApiError(
            400, f"a container name must be specified for pod {pod.name}, choose one of: [{' '.join(names)}]"
        )
    if name not in names:
        raise ApiError(400, f"container {name} is not valid for pod {pod.name}")
    return name
