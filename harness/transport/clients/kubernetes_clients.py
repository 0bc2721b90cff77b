"""Hooks in the Kubernetes clients whose requests look like anyone's: the official ones and lightkube.

Each tells routing which server it is about to call, so that the request goes to the test's cluster even if no
kubeconfig that we know of names that server.
"""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

from harness.core.virtual_time import whole_seconds
from harness.core.virtual_time.timekeeper import current_timekeeper
from harness.transport.access import new_folder
from harness.transport.clients import routing
from harness.transport.clients.environment import UNCONFIGURED_HOST
from harness.transport.guard import scope
from harness.transport.guard.seams import intercept, required
from harness.transport.guard.servers import DOMAIN, Address, address_of

_discovery_folders: dict[scope.Guard, Path] = {}
_address_of_root = lru_cache(64)(address_of)


def with_host(url: str, scheme: str = "https") -> str:
    """A client that has loaded no configuration may have no host, which its HTTP library would not take."""
    return f"{scheme}://{DOMAIN}{url}" if url.startswith("/") and scope.current() is not None else url


def claim_for(url: str) -> Address | None:
    """What `routing.claimed` should be for a request to this URL."""
    if scope.current() is None:
        return None
    return _address_of_root("/".join(str(url).split("/", 3)[:3]))


def _claim_until_further_notice(url: str) -> None:
    address = claim_for(url)
    if address is not None and address not in routing.by_address:
        routing.claimed.set(address)


def claim_direct_use(api_client: ModuleType) -> None:
    """Code may take the pool or the session out of an `ApiClient`, and make its own requests with that."""

    def read(client: Any) -> Any:
        if "rest_client" not in vars(client):
            raise AttributeError("rest_client")
        if (host := client.configuration.host) != UNCONFIGURED_HOST:
            _claim_until_further_notice(host)
        return vars(client)["rest_client"]

    def write(client: Any, rest_client: Any) -> None:
        vars(client)["rest_client"] = rest_client

    def delete(client: Any) -> None:
        del vars(client)["rest_client"]

    required(api_client, "ApiClient").rest_client = property(read, write, delete)


def claim_blocking_requests(rest: ModuleType) -> None:
    def request(original: Callable[..., Any], client: Any, method: str, url: str, *args: Any, **kwargs: Any) -> Any:
        url = with_host(url)
        token = routing.claimed.set(claim_for(url))
        try:
            return original(client, method, url, *args, **kwargs)
        finally:
            routing.claimed.reset(token)

    intercept(required(rest, "RESTClientObject"), "request", request)
    if hasattr(rest, "on_retry_after_error"):  # Since client 37.
        intercept(rest, "on_retry_after_error", _retry_as_client_go)


def _retry_as_client_go(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Its default is the `time.sleep` that there was at import, which no virtual clock can reach."""
    if routing.claimed.get() is not None:
        kwargs.setdefault("sleep_func", time.sleep if routing.waits_are_virtual() else lambda seconds: None)
    return original(*args, **kwargs)


def claim_async_requests(rest: ModuleType) -> None:
    async def request(original: Callable[..., Any], client: Any, method: str, url: str, *args: Any, **kw: Any) -> Any:
        url = with_host(url)
        earlier = routing.claimed.get()
        routing.claimed.set(claim_for(url))
        try:
            return await original(client, method, url, *args, **kw)
        finally:
            routing.claimed.set(earlier)  # A token would not do: the collector closes coroutines in any context.

    intercept(required(rest, "RESTClientObject"), "request", request)


def claim_async_exec(ws_client: ModuleType) -> None:
    async def request(original: Callable[..., Any], client: Any, method: str, url: str, *args: Any, **kw: Any) -> Any:
        url = with_host(url)
        routing.claimed.set(claim_for(url))  # It stays, since the caller may open the WebSocket later.
        return await original(client, method, url, *args, **kw)

    intercept(required(ws_client, "WsApiClient"), "request", request)


def claim_lightkube_requests(generic_client: ModuleType) -> None:
    def claim(original: Callable[..., Any], client: Any, *args: Any, **kwargs: Any) -> Any:
        _claim_until_further_notice(required(client, "config").cluster.server)
        return original(client, *args, **kwargs)

    for method in ("prepare_request", "build_adapter_request"):
        intercept(required(generic_client, "GenericClient"), method, claim)
    if hasattr(generic_client, "json_encode"):
        intercept(generic_client, "json_encode", _note_whole_seconds)


def _note_whole_seconds(encode: Callable[..., bytes], *args: Any) -> bytes:
    """lightkube writes times with msgspec, which leaves out a fraction of zero as `isoformat` does."""
    body = encode(*args)
    if current_timekeeper() is not None:
        whole_seconds.note_all(body.decode())
    return body


def isolate_discovery(discovery: ModuleType) -> None:
    """The dynamic client caches kinds on disk by host name, where one test's would be found by the next."""

    def init(original: Callable[..., None], discoverer: object, client: Any, cache_file: str | None) -> None:
        guard = scope.origin() if routing.waits_are_virtual() else routing.captor()
        if guard is not None and not cache_file:
            if guard not in _discovery_folders:
                _discovery_folders[guard] = new_folder()
            host = client.configuration.host.encode().hex()[:150]
            cache_file = str(_discovery_folders[guard] / f"{type(client).__module__}-{host}.json")
        original(discoverer, client, cache_file)

    intercept(required(discovery, "Discoverer"), "__init__", init)


def forget_discovery(guard: scope.Guard) -> None:
    if (folder := _discovery_folders.pop(guard, None)) is not None:
        shutil.rmtree(folder, ignore_errors=True)
