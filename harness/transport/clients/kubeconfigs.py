"""Loading a kubeconfig during a test: any file and any context will do, and none of the user's credentials is used.

Requests go to the test's cluster wherever they were addressed, so production code need not find its own configuration,
and must not run a credential plugin or refresh a token, which would leave the process.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.transport.access import NAME
from harness.transport.clients import environment, routing
from harness.transport.guard import scope
from harness.transport.guard.seams import intercept, required
from harness.transport.guard.servers import address_of, servers_of_kubeconfig


def install(kube_config: ModuleType) -> None:
    def set_active_context(original: Callable[..., None], loader: Any, context_name: str | None = None) -> None:
        guard = scope.current()
        if guard is None:
            return original(loader, context_name)
        guard.loaded |= servers_of_kubeconfig(_plain(required(loader, "_config")), "a kubeconfig that the test loaded")
        access = environment.access()
        try:
            original(loader, context_name)
        except kube_config.ConfigException:
            ours = json.loads(access.kubeconfig.read_text())
            ours["contexts"][0]["name"] = ours["current-context"] = context_name or NAME
            loader._config = kube_config.ConfigNode(NAME, ours)
            return original(loader)
        server = required(loader, "_cluster").safe_get("server") or access.url
        required(loader, "_user")
        if address_of(server) not in routing.by_address:
            # Given no authority, an asynchronous client would load all of the system's.
            cluster = {"server": server, "certificate-authority": str(access.certificate_file)}
            loader._cluster = kube_config.ConfigNode(NAME, cluster)
            loader._user = kube_config.ConfigNode(NAME, {"token": access.token})
            loader.provider = None
        return None

    intercept(required(kube_config, "KubeConfigMerger"), "__init__", _stand_in_for_missing_files)
    intercept(required(kube_config, "KubeConfigLoader"), "set_active_context", set_active_context)


def _stand_in_for_missing_files(original: Callable[..., None], merger: object, paths: Any) -> None:
    if scope.current() is not None and isinstance(paths, str) and not any(map(_is_file, paths.split(os.pathsep))):
        paths = str(environment.access().kubeconfig)
    original(merger, paths)


def _is_file(path: str) -> bool:
    return Path(path).expanduser().is_file()


def _plain(node: Any) -> Any:
    """The JSON in the loader's `ConfigNode`s, which may be nested."""
    value = getattr(node, "value", node)
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, list) else value
