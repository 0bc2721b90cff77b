"""Stand-ins that give a container's threads their own environment, host name, ports, log handlers and files.

Each asks who is calling. The test, its other threads and reactions get the real thing, even during a container's turn,
and the process's own environment is never written.
"""

from __future__ import annotations

import logging
import logging.config
import os
import platform
import socket
import subprocess
from collections.abc import Callable
from typing import Any

from harness.core.virtual_time.patching import Patches, SharedPatches, copy_of_builtin
from harness.core.virtual_time.timekeeper import in_real_time
from harness.programs.containers import file_functions
from harness.programs.containers.container import Container, current_container
from harness.transport.clients import environment
from harness.transport.guard.servers import is_loopback

_LOOPBACK = {socket.AF_INET: "127.0.0.1", socket.AF_INET6: "::1"}


def _install(patches: Patches) -> None:
    def in_containers(real: Callable[..., Any], stand_in: Callable[..., Any]) -> Callable[..., Any]:
        """The stand-in is given the container and the real thing first."""

        def call(*args: Any, **kwargs: Any) -> Any:
            container = current_container()
            return real(*args, **kwargs) if container is None else stand_in(container, real, *args, **kwargs)

        return call

    def builtin(function: Callable[..., Any], stand_in: Callable[..., Any]) -> None:
        patches.builtin(function, in_containers(copy_of_builtin(function), stand_in))

    def attribute(owner: Any, name: str, stand_in: Callable[..., Any]) -> None:
        patches.attribute(owner, name, in_containers(getattr(owner, name), stand_in))

    platform.uname()  # It keeps its first answer, which must not be a container's.
    builtin(os.putenv, _do_nothing)
    builtin(os.unsetenv, _do_nothing)
    builtin(os.uname, _uname)
    builtin(socket.gethostname, _hostname)
    attribute(platform, "node", _hostname)
    attribute(socket, "getfqdn", _getfqdn)
    attribute(socket, "gethostbyname", _gethostbyname)
    attribute(socket.socket, "bind", _bind)
    attribute(socket.socket, "connect", _connect)
    attribute(socket.socket, "connect_ex", _connect)
    attribute(subprocess.Popen, "__init__", _start_subprocess)
    attribute(logging.Logger, "callHandlers", _call_handlers)
    # `dictConfig` would close and disable what the test, other containers and earlier runs have made.
    attribute(logging.config, "_clearExistingHandlers", _do_nothing)
    attribute(logging.config, "_handle_existing_loggers", _do_nothing)
    patches.attribute(type(os.environ), "_data", _private("_data", lambda container, _: container.environ))
    patches.attribute(logging.Logger, "handlers", _private("handlers", _own_handlers))


CONTAINER_STAND_INS = SharedPatches(_install, file_functions.install)


def _private(name: str, find: Callable[[Container, Any], Any]) -> property:
    """An attribute that holds a list or a dict, of which each container has its own."""

    def read(owner: Any) -> Any:
        container = current_container()
        return vars(owner)[name] if container is None else find(container, owner)

    def write(owner: Any, value: Any) -> None:
        container = current_container()
        if container is None or name not in vars(owner):
            vars(owner)[name] = value
        else:
            find(container, owner)[:] = value

    return property(read, write)


def _do_nothing(container: Container, real: object, *args: object) -> None:
    pass


def _hostname(container: Container, real: object) -> str:
    return container.hostname


def _uname(container: Container, real: Callable[[], os.uname_result]) -> os.uname_result:
    system, _, *rest = real()
    return os.uname_result((system, container.hostname, *rest))


def _getfqdn(container: Container, real: Callable[[str], str], name: str = "") -> str:
    return container.hostname if name in ("", "0.0.0.0", "::", container.hostname) else real(name)


def _gethostbyname(container: Container, real: Callable[[str], str], name: str) -> str:
    return container.address if name == container.hostname else real(name)


def _bind(container: Container, real: Callable[..., None], server: socket.socket, address: Any) -> None:
    """Each pod has all ports for itself, so replicas must not compete for this machine's."""
    if server.family not in _LOOPBACK:
        real(server, address)
        return
    real(server, (_LOOPBACK[server.family], 0))
    container.ports[server.family, address[1]] = server.getsockname()[1]


def _connect(container: Container, real: Callable[..., Any], client: socket.socket, address: Any) -> Any:
    """Within a pod, a server is found at the port that it asked for."""
    if client.family in _LOOPBACK and (client.family, address[1]) in container.ports:
        host, port = address[:2]
        if is_loopback(host) or host in (container.address, container.hostname):
            address = (_LOOPBACK[client.family], container.ports[client.family, port])
    return real(client, address)


def _start_subprocess(container: Container, real: Callable[..., None], *args: Any, **options: Any) -> None:
    """It has no mounts, so only our own KUBECONFIG keeps it from looking for the user's."""
    given = os.environ if options.get("env") is None else options["env"]
    real(*args, **{**options, "env": {**given, **environment.variables()}})


def _own_handlers(container: Container, logger: logging.Logger) -> list[logging.Handler]:
    return container.output.handlers.setdefault(logger, [])


def _call_handlers(
    container: Container, real: Callable[..., None], logger: logging.Logger, record: logging.LogRecord
) -> None:
    """A record goes to the container's own handlers, or to its log if it has none. The test's get it too."""
    own = logger.handlers
    default = container.output.default_handler
    if all(isinstance(handler, logging.NullHandler) for handler in _handlers_for(logger)):
        own.append(default)
    container.output.is_logging = True
    try:
        real(logger, record)
    finally:
        container.output.is_logging = False
        if default in own:
            own.remove(default)
    with in_real_time():
        for handler in _handlers_for(logger):
            if record.levelno >= handler.level:
                handler.handle(record)


def _handlers_for(logger: logging.Logger) -> list[logging.Handler]:
    above = _handlers_for(logger.parent) if logger.propagate and logger.parent is not None else []
    return [*logger.handlers, *above]
