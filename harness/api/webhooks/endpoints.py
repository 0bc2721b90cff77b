"""`Endpoints`: finds what answers a webhook, and sends it a review."""

from __future__ import annotations

import ipaddress
import json
from collections.abc import Callable
from functools import cached_property, partial
from random import Random
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

from harness.api.store import Store
from harness.api.uids import format_uid
from harness.api.webhooks.failures import CallFailed, Unreachable
from harness.core.errors import suggestion
from harness.core.runtime import Runtime
from harness.model import pods
from harness.model.frozen import Json
from harness.model.objects import is_terminating

Handler = Callable[[dict[str, Any]], Any]
"""A user's function, plain or async, from one review to another."""
Endpoint = Callable[[bytes, float], bytes]
"""Takes a request's body and a timeout in seconds, and gives the body of the answer."""


class Host(Protocol):
    """A program that serves webhooks."""

    @property
    def is_up(self) -> bool: ...

    @property
    def paths(self) -> list[str]:
        """Those at which it has handlers."""

    def endpoint_at(self, url: str) -> Endpoint | None:
        """`None` if that URL is not one of its own."""


class Webhook(NamedTuple):
    """Where one webhook is, as its configuration or its definition says."""

    name: str
    client_config: Json
    timeout: int

    @property
    def url(self) -> str:
        service = self.client_config.get("service")
        if service is None:
            return str(self.client_config["url"])
        return f"https://{service['name']}.{service['namespace']}.svc:{service['port']}{service.get('path', '')}"


class Endpoints:
    """What serves the webhooks of one cluster: handlers, else programs, else servers on loopback."""

    def __init__(self, runtime: Runtime, store: Store) -> None:
        self.handlers: dict[str, Handler] = {}
        """By the name of a webhook, or of a definition."""
        self.hosts: list[Host] = []
        self._runtime = runtime
        self._store = store

    def new_uid(self) -> str:
        return format_uid(self._uids.randbytes(16).hex())

    def find(self, webhook: Webhook) -> Endpoint | None:
        """`None`, with a warning, if nothing serves it."""
        if webhook.name in self.handlers:
            from harness.api.webhooks.handlers import call_handler

            return partial(call_handler, self._runtime, webhook.name, self.handlers[webhook.name])
        for host in sorted(self.hosts, key=lambda host: not host.is_up):
            if endpoint := host.endpoint_at(webhook.url):
                return endpoint
        if address := _loopback_address(webhook.url):
            from harness.api.webhooks.loopback import post

            return partial(post, self._runtime, address, webhook.url, webhook.client_config.get("caBundle", ""))
        self._warn_of_skipping(webhook)
        return None

    def _warn_of_skipping(self, webhook: Webhook) -> None:
        advice = [f'serve it with cluster.webhook("{webhook.name}", handler).']
        if near := suggestion(webhook.name, self.handlers).partition("did you mean ")[2]:
            advice.append(f"Is the handler of {near.removesuffix('?')} meant for it?")
        if (service := webhook.client_config.get("service")) and self._is_down(service["namespace"], service["name"]):
            advice.append("Its Service has no ready pod, so in a real cluster the call would fail.")
        if paths := sorted({path for host in self.hosts for path in host.paths}):
            advice.append(f"If it is a kopf operator's, its path must be a handler's: {', '.join(paths)}.")
        else:
            advice.append("A kopf operator serves its own only after the cluster has settled, and not in a fork.")
        message = f'the webhook "{webhook.name}" was skipped, since {webhook.url} is not on loopback;'
        self._runtime.warn_once(f"webhook {webhook.name}", " ".join([message, *advice]))

    def call(self, webhook: Webhook, endpoint: Endpoint, review: Json) -> Json:
        """The review that comes back. Raises `CallFailed`."""
        try:
            body = self._exchange(webhook, endpoint, json.dumps(review).encode())
        except (Unreachable, TimeoutError, ConnectionRefusedError) as error:
            raise CallFailed(f'Post "{webhook.url}?timeout={webhook.timeout}s": {_why(webhook, error)}') from error
        try:
            answer = json.loads(body)
        except (ValueError, RecursionError) as error:
            raise CallFailed(f"couldn't get version/kind; json parse error: {error}") from None
        if not isinstance(answer, dict) or not isinstance(answer.get("response"), dict | None):
            raise CallFailed(f"couldn't get version/kind; json parse error: not a review: {json.dumps(answer):.80}")
        return answer

    @cached_property
    def _uids(self) -> Random:
        return self._runtime.random("reviews")

    def _exchange(self, webhook: Webhook, endpoint: Endpoint, body: bytes) -> bytes:
        service = webhook.client_config.get("service")
        if service is not None and self._is_down(service["namespace"], service["name"]):
            raise Unreachable(f'no endpoints available for service "{service["name"]}"')
        version = self._store.version
        try:
            with self._runtime.loop.held():
                return endpoint(body, webhook.timeout)
        finally:
            if self._store.version != version:
                self._store.on_undo(partial(self._runtime.loop.call_soon, partial(self._warn_of_undoing, webhook)))

    def _warn_of_undoing(self, webhook: Webhook) -> None:
        self._runtime.warn_once(
            f"writes during {webhook.name}",
            f'what was written while the webhook "{webhook.name}" was called has been undone, along with the apply, '
            "patch or explain that called it; a real cluster would keep it, as this one does for a client's request",
        )

    def _is_down(self, namespace: str, name: str) -> bool:
        """A Service that the test has left out, or that selects no pods by itself, counts as up."""
        service = self._store.table("services").objects.get((namespace, name))
        if service is None or "selector" not in service["spec"]:
            return False
        spec, everywhere = service["spec"], self._store.table("pods").objects.items()
        selected = (
            pod for key, pod in everywhere if key[0] == namespace and spec["selector"].items() <= pod.labels.items()
        )
        if spec.get("publishNotReadyAddresses"):
            return not any(pods.phase(pod) == "Running" for pod in selected)
        return not any(pods.is_ready(pod) and not is_terminating(pod) for pod in selected)


def _loopback_address(url: str) -> str | None:
    """The IP address to dial. No name is ever looked up."""
    host = urlsplit(url).hostname or ""
    if host == "localhost":
        return "127.0.0.1"
    try:
        return host if ipaddress.ip_address(host).is_loopback else None
    except ValueError:
        return None


def _why(webhook: Webhook, error: Exception) -> str:
    if isinstance(error, TimeoutError):
        return "context deadline exceeded"
    if isinstance(error, ConnectionRefusedError):
        return f"dial tcp {urlsplit(webhook.url).netloc}: connect: connection refused"
    return str(error)
