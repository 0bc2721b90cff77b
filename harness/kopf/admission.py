"""Serves an operator's `on.validate` and `on.mutate` handlers in process, in place of the server that it configures."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import Any, cast
from urllib.parse import unquote, urlsplit

import kopf

from harness.api.webhooks.endpoints import Endpoint
from harness.api.webhooks.handlers import as_server_error
from harness.programs.process import Process
from harness.programs.serving import Listener
from harness.programs.threads import ProgramThread, current_thread

_DOMAIN = ".kopf.invalid"


class InProcessServer:
    """What kopf takes for its webhook server, and the cluster for the host of its handlers' URLs."""

    def __init__(self, thread: ProgramThread, handler_ids: Sequence[str], settings: Any) -> None:
        """`settings` are the operator's for admission. The server or tunnel in them is never started."""
        self._process = thread.process
        self._handler_ids = handler_ids
        self._settings = settings
        self._listening: tuple[Listener, kopf.WebhookFn] | None = None

    async def __call__(self, webhookfn: kopf.WebhookFn) -> AsyncIterator[kopf.WebhookClientConfig]:
        thread = current_thread()
        assert thread is not None
        self._listening = (Listener(thread), webhookfn)
        try:
            yield {"url": f"https://{self._host}{self._prefix}"}
            await asyncio.Event().wait()
        finally:
            self._listening = None

    @property
    def is_up(self) -> bool:
        return self._listening is not None and not self._process.is_killed and not self._is_cut_off

    @property
    def paths(self) -> list[str]:
        return [f"{self._prefix}/{handler_id}" for handler_id in self._handler_ids]

    def endpoint_at(self, url: str) -> Endpoint | None:
        """As with kopf's own server, the path names the handler. A shipped configuration may have any host."""
        parts = urlsplit(url)
        if parts.netloc.endswith(_DOMAIN) and parts.netloc != self._host:
            return None
        handler_id = unquote(parts.path).removeprefix(f"{self._prefix}/")
        return partial(self._answer, handler_id) if handler_id in self._handler_ids else None

    @property
    def _is_cut_off(self) -> bool:
        """As when its node has failed."""
        return bool(cast("Process", self._process).link.peer.cuts)

    @property
    def _host(self) -> str:
        """Replicas agree on it, so they don't fight over the managed configuration."""
        return f"{self._settings.managed or 'unmanaged'}{_DOMAIN}"

    @property
    def _prefix(self) -> str:
        return (getattr(self._settings.server, "path", None) or "").rstrip("/")

    def _answer(self, handler_id: Any, body: bytes, timeout: float) -> bytes:
        if self._listening is None or self._process.is_killed:
            raise ConnectionRefusedError
        if self._is_cut_off:
            raise TimeoutError
        listener, webhookfn = self._listening

        async def serve() -> bytes:
            with as_server_error(handler_id):
                return json.dumps(await webhookfn(json.loads(body), webhook=handler_id)).encode()

        return listener.call(serve, timeout)


class _AdmissionSettings:
    """In place of `settings.admission`. Whichever server the operator sets, and whenever, kopf finds ours."""

    def __init__(self, original: Any, server: InProcessServer) -> None:
        vars(self).update(_original=original, _server=server)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._original, name)
        return self._server if name == "server" and value is not None else value

    def __setattr__(self, name: str, value: Any) -> None:
        if value is not self._server:
            setattr(self._original, name, value)


def serve_in_process(thread: ProgramThread, registry: kopf.OperatorRegistry, settings: Any) -> None:
    """Call it once the handlers are loaded. It changes `settings`."""
    handler_ids = [handler.id for handler in registry._webhooks.get_all_handlers()]  # noqa: SLF001
    server = InProcessServer(thread, handler_ids, settings.admission)
    settings.admission = _AdmissionSettings(settings.admission, server)
    if handler_ids:
        cast("Process", thread.process).link.serve_webhooks(server)
