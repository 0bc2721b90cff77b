"""While a guard is open, leads the environment and the official clients' defaults to the test's cluster."""

from __future__ import annotations

import os
import sys
from functools import cache
from types import ModuleType
from typing import Any

from harness.transport.access import Access
from harness.transport.guard import scope, servers
from harness.transport.guard.seams import required

PACKAGES = ("kubernetes", "kubernetes.aio", "kubernetes_asyncio")
UNCONFIGURED_HOST = "http://localhost"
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

_served: Access | None = None
_users_variables: dict[str, str | None] = {}
_users_attributes: dict[tuple[object, str], Any] = {}
_users_defaults: dict[Any, Any] = {}
"""What each class gave as its default. Loading a configuration replaces that, which must not outlast the test."""


def access() -> Access:
    """The files that lead to the cluster that has the clients."""
    return _served or _in_process_access()


@cache
def _in_process_access() -> Access:
    return Access.write(servers.DOMAIN, 443, "in-process", _PLACEHOLDER_CERTIFICATE)


def variables(way_in: Access | None = None) -> dict[str, str]:
    """By default they name a host that only this process can reach."""
    way_in = way_in or _in_process_access()
    return {
        "KUBECONFIG": str(way_in.kubeconfig),
        "KUBERNETES_SERVICE_HOST": way_in.host,
        "KUBERNETES_SERVICE_PORT": str(way_in.port),
    }


def redirect(served: Access | None) -> None:
    global _served
    _served = served
    servers.our_settings.update((str(access().kubeconfig), access().address))
    inherited = servers.as_inherited({*servers.lasting_settings, scope.open_guards[0].settings})
    for name, value in {**variables(served), servers.INHERITED: inherited}.items():
        _users_variables.setdefault(name, os.environ.get(name))
        os.environ[name] = value
    for package in PACKAGES:
        if hasattr(config := sys.modules.get(f"{package}.config"), "load_kube_config"):
            _redirect_package(config)


def redirect_fresh_import(config: ModuleType) -> None:
    if not _users_variables:
        return
    if required(config.kube_config, _LOCATION) in servers.our_settings:
        # The module has just read our KUBECONFIG, which is not what it should go back to.
        users = _users_variables.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")  # noqa: PTH111
        for module in (config, config.kube_config):
            _users_attributes.setdefault((module, _LOCATION), users)
    _redirect_package(config)


def _redirect_package(config: Any) -> None:
    in_cluster = config.incluster_config
    for owner, name, path in (
        (config, _LOCATION, access().kubeconfig),
        (config.kube_config, _LOCATION, access().kubeconfig),
        (in_cluster, "SERVICE_TOKEN_FILENAME", access().token_file),
        (in_cluster, "SERVICE_CERT_FILENAME", access().certificate_file),
    ):
        _users_attributes.setdefault((owner, name), required(owner, name))
        setattr(owner, name, str(path))
    client = sys.modules[config.__name__.removesuffix("config") + "client"]
    for owner in (client.Configuration, client.ApiClient):
        if hasattr(owner, "_default"):
            _users_defaults.setdefault(owner, owner._default)


def default_servers() -> servers.Servers:
    """Those that the official clients have loaded by now, perhaps from a file that we know nothing of."""
    found: servers.Servers = {}
    for package in PACKAGES:
        configuration = getattr(sys.modules.get(f"{package}.client.configuration"), "Configuration", None)
        host = getattr(getattr(configuration, "_default", None), "host", "")
        address = servers.address_of(host) if host != UNCONFIGURED_HOST else None
        if address is not None and not address.is_made_up and str(address) not in servers.our_settings:
            found[address] = f"the default configuration of {package}"
    return found


def restore_defaults() -> None:
    while _users_defaults:
        owner, default = _users_defaults.popitem()
        owner._default = default


def restore() -> None:
    global _served
    _served = None
    restore_defaults()
    while _users_variables:
        name, text = _users_variables.popitem()
        if text is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = text
    while _users_attributes:
        (owner, name), value = _users_attributes.popitem()
        setattr(owner, name, value)
