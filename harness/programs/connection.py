"""How a program's requests reach a cluster."""

from dataclasses import replace

from harness.api import User
from harness.programs.threads import current_thread
from harness.transport import Gateway
from harness.transport.clients.routing import Destination
from harness.transport.rest.messages import Request, Response


class Link:
    """The network between a program and its cluster. It outlasts the program's restarts."""

    def __init__(self, home: Gateway, user: User | None) -> None:
        self.home = home
        self.peer = home.network.new_peer()
        self._user = user

    def route(self, named: Destination | None) -> Destination:
        """A program talks to the cluster that started it, unless its client is for one particular cluster."""
        return _Route(self, named or self.home)

    def sign(self, request: Request) -> Request:
        """The request as this program's."""
        return replace(request, user=self._user or request.user, peer=self.peer)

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
        try:
            response = await self._destination.handle_async(self._link.sign(request))
        except Exception:
            thread.check_alive()
            raise
        thread.check_alive()
        return response
