"""Loading a kubeconfig during a test: any file and any context will do, and none of the user's credentials is used.

Requests go to the test's cluster wherever they were addressed, so production code need not find its own configuration,
and must not run a credential plugin or refresh a token, which would leave the process.
"""

import json
import os
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

from harness.transport.access import NAME, Access
from harness.transport.clients import routing


def intercept(kube_config: ModuleType, captured: Callable[[], Access | None]) -> None:
    """`captured` gives the way to the cluster that has the process's clients, if one has."""
    _stand_in_for_missing_files(kube_config, captured)
    _accept_any_context(kube_config, captured)


def _stand_in_for_missing_files(kube_config: ModuleType, captured: Callable[[], Access | None]) -> None:
    original: Callable[..., None] = kube_config.KubeConfigMerger.__init__

    @wraps(original)
    def init(merger: object, paths: Any) -> None:
        access = captured()
        if access and isinstance(paths, str) and not any(map(_is_file, paths.split(os.pathsep))):
            paths = str(access.kubeconfig)
        original(merger, paths)

    kube_config.KubeConfigMerger.__init__ = init


def _is_file(path: str) -> bool:
    return Path(path).expanduser().is_file()


def _accept_any_context(kube_config: ModuleType, captured: Callable[[], Access | None]) -> None:
    original: Callable[..., None] = kube_config.KubeConfigLoader.set_active_context

    @wraps(original)
    def set_active_context(loader: Any, context_name: str | None = None) -> None:
        access = captured()
        if access is None:
            return original(loader, context_name)
        try:
            original(loader, context_name)
        except kube_config.ConfigException:
            ours = json.loads(access.kubeconfig.read_text())
            ours["contexts"][0]["name"] = ours["current-context"] = context_name or NAME
            loader._config = kube_config.ConfigNode(NAME, ours)
            return original(loader)
        server = loader._cluster.safe_get("server") or access.url
        if urlsplit(server).netloc not in routing.by_address:
            loader._cluster = kube_config.ConfigNode(NAME, {"server": server})
            loader._user = kube_config.ConfigNode(NAME, {"token": access.token})
            loader.provider = None
        return None

    kube_config.KubeConfigLoader.set_active_context = set_active_context
