"""Capturing the process's clients: hooking them as they are imported, and leading their configuration to a cluster."""

import os
import shutil
import sys
import threading
from collections.abc import Callable
from functools import cache, partial, wraps
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.transport.access import Access, new_folder
from harness.transport.clients import kubeconfigs, routing
from harness.transport.clients.imports import Hook, when_imported

_PACKAGES = ("kubernetes", "kubernetes.aio", "kubernetes_asyncio")
_LOCATION = "KUBE_CONFIG_DEFAULT_LOCATION"

# Clients insist on a certificate that parses, though in process none is ever presented. Its key no longer exists.
_PLACEHOLDER_CERTIFICATE = b"""\
-----BEGIN CERTIFICATE-----
MIIBojCCAUmgAwIBAgIUY9oHWtW9tSzX/g8+3zHAv/Aj69QwCgYIKoZIzj0EAwIw
LTEVMBMGA1UECgwMa3ViZS1oYXJuZXNzMRQwEgYDVQQLDAtwbGFjZWhvbGRlcjAg
Fw0wMDAxMDEwMDAwMDBaGA8zMDAwMDEwMTAwMDAwMFowLTEVMBMGA1UECgwMa3Vi
ZS1oYXJuZXNzMRQwEgYDVQQLDAtwbGFjZWhvbGRlcjBZMBMGByqGSM49AgEGCCqG
SM49AwEHA0IABONnQaf1kk2Fh1H75X5BnTpfJhZMc3tfkrYbYisLzSLmg9oOG1c9
EyqLdi+VIxQUkTW8vlpaSsJZ4CzdoCChtH2jRTBDMB0GA1UdDgQWBBTVE+CPCTpk
hnkmz/WItkykTMgkzjASBgNVHRMBAf8ECDAGAQH/AgEJMA4GA1UdDwEB/wQEAwIB
hjAKBggqhkjOPQQDAgNHADBEAiBdqCocmRlzqZwOSvZDx9UDP64GRkdJ7x/qBm4p
9sAZPAIgOi3zwvMkK+OqFDNiareANtb4xpgpdGtuqkZTXzYXxiU=
-----END CERTIFICATE-----
"""

_lock = threading.RLock()
_captures: list["Capture"] = []
_users_variables: dict[str, str | None] = {}
_users_attributes: dict[tuple[object, str], Any] = {}


class Capture:
    """While it lasts and is the latest, every client in the process talks to its cluster."""

    def __init__(self, destination: routing.Destination, served: Access | None) -> None:
        self.access = served or _in_process_access()
        self.destination = destination
        self._folder: Path | None = None

    def take_precedence(self) -> None:
        install_hooks()
        with _lock:
            _captures[:] = [*(each for each in _captures if each is not self), self]
            _redirect()

    def point_at(self, served: Access | None) -> None:
        with _lock:
            self.access = served or _in_process_access()
            _redirect()

    def release(self) -> None:
        with _lock:
            _captures.remove(self)
            _redirect()
            if not _captures:
                _restore()
        if self._folder is not None:
            shutil.rmtree(self._folder, ignore_errors=True)

    def discovery_cache(self, client: Any) -> str:
        """The dynamic client caches kinds on disk by host name, where one test's would be found by the next."""
        self._folder = self._folder or new_folder()
        host = client.configuration.host.encode().hex()[:150]
        return str(self._folder / f"{type(client).__module__}-{host}.json")


@cache
def _in_process_access() -> Access:
    return Access.write(routing.DOMAIN, 443, "in-process", _PLACEHOLDER_CERTIFICATE)


def install_hooks() -> None:
    # Checked each time, because tools such as pytester put back an earlier `sys.meta_path`.
    with _lock:
        if not any(type(finder).__module__ == when_imported.__module__ for finder in sys.meta_path):
            when_imported(_hooks())


def _hooks() -> dict[str, Hook]:
    hooks = {"kubernetes.stream.ws_client": _seam("websocket")}
    for package in _PACKAGES:
        hooks[f"{package}.client.rest"] = _seam("blocking" if package == "kubernetes" else "asynchronous")
        hooks[f"{package}.client.api_client"] = _seam("frozen_dates")
        hooks[f"{package}.config"] = _redirect_fresh_import
        hooks[f"{package}.config.kube_config"] = partial(kubeconfigs.intercept, captured=_captured_access)
        hooks[f"{package}.dynamic.discovery"] = _isolate_discovery
    return hooks


def _captured_access() -> Access | None:
    return next((each.access for each in reversed(_captures)), None)


def _seam(name: str) -> Hook:
    return lambda module: import_module(f"{__package__}.{name}").intercept(module)


def _isolate_discovery(module: ModuleType) -> None:
    original: Callable[..., None] = module.Discoverer.__init__

    @wraps(original)
    def init(self: object, client: Any, cache_file: str | None) -> None:
        original(self, client, cache_file or (_captures[-1].discovery_cache(client) if _captures else None))

    module.Discoverer.__init__ = init


def _redirect_fresh_import(config: ModuleType) -> None:
    if not _captures:
        return
    # The module has just read our KUBECONFIG, which is not what it should go back to.
    users = _users_variables.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")  # noqa: PTH111
    for module in (config, config.kube_config):
        _users_attributes.setdefault((module, _LOCATION), users)
    _redirect_package(config, _captures[-1].access)


def _redirect() -> None:
    routing.captors[:] = [each.destination for each in _captures]
    if not _captures:
        return
    access = _captures[-1].access
    variables = {
        "KUBECONFIG": str(access.kubeconfig),
        "KUBERNETES_SERVICE_HOST": access.host,
        "KUBERNETES_SERVICE_PORT": str(access.port),
    }
    for name, value in variables.items():
        _users_variables.setdefault(name, os.environ.get(name))
        os.environ[name] = value
    for package in _PACKAGES:
        if hasattr(config := sys.modules.get(f"{package}.config"), "load_kube_config"):
            _redirect_package(config, access)


def _redirect_package(config: Any, access: Access) -> None:
    in_cluster = config.incluster_config
    for owner, name, path in (
        (config, _LOCATION, access.kubeconfig),
        (config.kube_config, _LOCATION, access.kubeconfig),
        (in_cluster, "SERVICE_TOKEN_FILENAME", access.token_file),
        (in_cluster, "SERVICE_CERT_FILENAME", access.certificate_file),
    ):
        _users_attributes.setdefault((owner, name), getattr(owner, name))
        setattr(owner, name, str(path))
    # Loading a configuration makes it the default, which must not outlast the test.
    client = sys.modules[config.__name__.removesuffix("config") + "client"]
    for owner in (client.Configuration, client.ApiClient):
        if hasattr(owner, "_default"):
            _users_attributes.setdefault((owner, "_default"), owner._default)


def _restore() -> None:
    while _users_variables:
        name, text = _users_variables.popitem()
        if text is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = text
    while _users_attributes:
        (owner, name), value = _users_attributes.popitem()
        setattr(owner, name, value)
