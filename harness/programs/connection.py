"""How a program's requests reach a cluster."""

from dataclasses import replace
from typing import TYPE_CHECKING

from harness.api import User
from harness.programs.threads import current_thread
from harness.transport.clients.routing import Destination
from harness.transport.rest.messages import Request, Response

if TYPE_CHECKING:
    from harness.transport.rest.streams import Stream


class Link:
    """The network between a program and its cluster. It outlasts the program's restarts."""

    def __init__(self, home: Destination, user: User | None) -> None:
        self.home = home
        self._user = user
        self.is_connected = True
        self._streams: list[Stream] = []

    def route(self, named: Destination | None) -> Destination:
        """A program talks to the cluster that started it, unless its client is for one particular cluster."""
        return _Route(self, named or self.home)

    def carry(self, destination: Destination, request: Request) -> Response:
        if not self.is_connected:
            raise ConnectionRefusedError("Connection refused: the program is disconnected from its cluster")
        response = destination.handle(request if self._user is None else replace(request, user=self._user))
        if response.stream is not None:
            self._streams = [*(stream for stream in self._streams if not stream.is_finished), response.stream]
        return response

    def break_streams(self) -> None:
        streams, self._streams = self._streams, []
        for stream in streams:
            stream.sever()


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
            return self._link.carry(self._destination, request)
        finally:
            thread.check_alive()  # A reaction may have killed it, and then it never hears the answer.

    async def handle_async(self, request: Request) -> Response:
        thread = current_thread()
        if thread is not None:
            thread.check_alive()
            await thread.requests.await_turn(request)
        return self.handle(request)
