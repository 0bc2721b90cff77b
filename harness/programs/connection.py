"""How a program's requests reach a cluster."""

from __future__ import annotations

from asyncio import get_running_loop
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace

from harness.api import User
from harness.api.webhooks.endpoints import Host
from harness.core.virtual_time.timekeeper import Reason, Wait
from harness.programs.threads import current_thread
from harness.programs.turns import current_visit
from harness.transport import Gateway
from harness.transport.clients.routing import Destination
from harness.transport.rest.messages import Request, Response

_MOST_WORKERS = 256


class Link:
    """The network between a program and its cluster. It outlasts the program's restarts."""

    def __init__(self, home: Gateway, user: User | None) -> None:
        self.home = home
        self.peer = home.network.new_peer()
        self.workers: ThreadPoolExecutor | None = None
        """For a program that serves webhooks: the threads that make the requests for which its loop must not wait."""
        self._user = user

    def route(self, named: Destination | None) -> Destination:
        """A program talks to the cluster that started it, unless its client is for one particular cluster."""
        return _Route(self, named or self.home)

    def sign(self, request: Request) -> Request:
        """The request as this program's."""
        return replace(request, user=self._user or request.user, peer=self.peer)

    def serve_webhooks(self, host: Host) -> None:
        self.workers = self.workers or ThreadPoolExecutor(_MOST_WORKERS, "request")
        self.home.serve_webhook_urls(host)

    def break_streams(self) -> None:
        self.peer.break_streams()


class _Route:
    """A destination as a program sees it: before each request, everything else may run."""

    is_on_own_thread = False

    def __init__(self, link: Link, destination: Destination) -> None:
        self._link = link
        self._destination = destination
        self.process = destination.process
        self.is_closed = destination.is_closed

    def handle(self, request: Request) -> Response:
        thread = current_thread()
        if thread is None:  # A reaction to the program's request is making one of its own.
            return self._destination.handle(request)
        thread.let_others_run()
        if thread.turns.must_wait(visit := current_visit.get()):
            thread.wait(Wait(Reason.CONDITION, lambda: not thread.turns.must_wait(visit)), None)
        try:
            return self._destination.handle(self._link.sign(request))
        finally:
            thread.check_alive()  # A reaction may have killed it, and then it never hears the answer.

    async def handle_async(self, request: Request) -> Response:
        thread = current_thread()
        if thread is None:
            return self._destination.handle(request)
        thread.check_alive()
        await thread.requests.await_turn(request)
        thread.let_others_run()
        workers = self._link.workers
        if workers is not None and (request.method != "GET" or thread.turns.visit is not None):
            return await get_running_loop().run_in_executor(workers, copy_context().run, self.handle, request)
        try:
            response = await self._destination.handle_async(self._link.sign(request))
        except Exception:
            thread.check_alive()
            raise
        thread.check_alive()
        return response
