"""`Network`: what lies between the clients and the REST handler. Requests may be refused here, or have to wait."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from harness.api import Api
from harness.core.chain import Chain, SimpleReactor
from harness.core.clock import MICROS, format_duration
from harness.core.delays import Delayed, Resumption
from harness.core.runtime import OWN_THREADS, Runtime
from harness.core.virtual_time.timekeeper import current_timekeeper
from harness.transport.rest.handler import Handler
from harness.transport.rest.messages import Request, Response
from harness.transport.rest.peers import Observer, Peer, Versions
from harness.transport.rest.streams import Stream

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

_MOST_WORKERS = 256

_REFUSAL_SECONDS = 1
"""A program that retries with no pause would keep the clock from ever reaching the end of its outage."""


class _Pause(Stream):
    """A stream that only ends. Its reader waits as for any other, and so in the way that is right for its thread."""

    def __init__(self, runtime: Runtime, length: float) -> None:
        super().__init__(runtime, "a delayed request", length)
        self.on_finish.append(runtime.loop.call_later(length, self.finish).cancel)

    def take(self) -> bytes:
        return b""


class _Journey:
    """One request, over all its delays."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.patience = float("inf") if request.timeout is None else request.timeout
        self.delay = 0.0
        self.resumption: Resumption | None = None


class Network:
    """The way to one cluster's handler, for every client."""

    def __init__(self, api: Api, handler: Handler, check_open: Callable[[], None]) -> None:
        self.request: Request | None = None
        """The one that is being answered."""
        self.client_can_wait = False
        """False if a reaction, a plugin or a reconciler makes that request."""
        self.observers: list[Observer] = []
        self._api = api
        self._runtime = api.runtime
        self._handler = handler
        self._check_open = check_open
        self._outage_ends = 0
        self._pauses: list[_Pause] = []

    def new_peer(self) -> Peer:
        return Peer(self._api, self._versions, self.observers)

    def carry(self, request: Request) -> Response:
        journey = _Journey(request)
        while (response := self._attempt(journey)) is None:
            with self._waiting(journey) as pause:
                pause.read()
        return response

    async def carry_async(self, request: Request, *, is_remote: bool = False) -> Response:
        journey = _Journey(request)
        while (response := await self._attempt_async(journey, is_remote)) is None:
            with self._waiting(journey) as pause:
                await pause.read_async()
        return response

    def begin_outage(self, length: float) -> None:
        runtime = self._runtime
        runtime.log.note("", "outage", format_duration(length))
        self._outage_ends = max(self._outage_ends, runtime.clock.micros + round(length * MICROS))
        runtime.loop.call_later(length, lambda: None)  # So that `run_until` looks again at that moment.
        self.break_connections()

    def break_connections(self) -> None:
        with self._runtime.lock:
            self._handler.sever_streams()
            for pause in tuple(self._pauses):
                pause.sever()

    def close(self) -> None:
        with self._runtime.lock:
            for pause in tuple(self._pauses):
                pause.finish()

    @cached_property
    def _versions(self) -> Versions:
        return Versions(self._api)

    @cached_property
    def _workers(self) -> ThreadPoolExecutor:
        from concurrent.futures import ThreadPoolExecutor

        workers = ThreadPoolExecutor(_MOST_WORKERS, f"{OWN_THREADS}request")
        self._runtime.on_close(lambda: workers.shutdown(wait=False))
        return workers

    async def _attempt_async(self, journey: _Journey, is_remote: bool) -> Response | None:
        """A webhook may make requests of its own, so the loop that serves HTTPS must not wait for one."""
        if not is_remote or not self._api.has_webhooks:
            return self._attempt(journey)
        import asyncio

        return await asyncio.get_running_loop().run_in_executor(self._workers, self._attempt, journey)

    def _attempt(self, journey: _Journey) -> Response | None:
        """`None` if the request has to wait."""
        request, reactors = journey.request, self._runtime.reactors
        with self._runtime.lock:
            if (refusal := self._refusal(request)) is not None:
                if journey.delay or request.peer is None or not request.peer.count_refusal():
                    raise refusal
                journey.delay = _REFUSAL_SECONDS
                return None
            if request.peer is not None:
                request.peer.refusals = 0
            outer = (self.request, self.client_can_wait, reactors.resumption)
            keeper = current_timekeeper()
            self.client_can_wait = not (self._runtime.is_working_here if keeper is None else keeper.is_inside_cluster)
            self.request, reactors.resumption = request, journey.resumption
            if journey.resumption is not None:
                journey.resumption.holds = self._runtime.loop.holds
            try:
                response = self._handler.handle(request)
            except Delayed as delayed:
                journey.delay = delayed.length
                journey.resumption = self._hold(delayed)
                return None
            finally:
                self.request, self.client_can_wait, reactors.resumption = outer
            if request.peer is not None and response.stream is not None:
                request.peer.track(response.stream)
            return response

    def _refusal(self, request: Request) -> ConnectionRefusedError | None:
        if request.peer is not None and request.peer.cuts:
            return ConnectionRefusedError("Connection refused: the program is disconnected from its cluster")
        if (left := self._outage_ends - self._runtime.clock.micros) > 0:
            return ConnectionRefusedError(
                f"Connection refused: the cluster has an outage for {format_duration(left / MICROS)} more of its clock"
            )
        return None

    def _hold(self, delayed: Delayed) -> Resumption:
        action, runtime = delayed.action, self._runtime
        if not self.client_can_wait:
            mistake = RuntimeError(
                f"{action.point} can't be delayed: a reaction, plugin or reconciler made the request, and those can't "
                "wait; narrow the reactor down, or run that code with cluster.start"
            )
            runtime.keep(mistake)
            raise mistake from None
        chains = runtime.reactors.chains
        place = next((index for index, chain in enumerate(chains) if chain.name == action.plugin), len(chains))
        rest = Chain(action.plugin or "", runtime.log)
        rest.reactors.append(SimpleReactor(action.point, delayed.reaction))
        action.outcome, action.failed, action.plugin = None, False, None
        action.delay += delayed.length
        return Resumption(action, [rest, *chains[place + 1 :]])

    @contextmanager
    def _waiting(self, journey: _Journey) -> Iterator[Stream]:
        """A request whose client has given up, or has gone, is not carried out."""
        peer = journey.request.peer
        length = min(journey.delay, journey.patience)
        with self._runtime.lock:
            pause = _Pause(self._runtime, length)
            self._pauses.append(pause)
            pause.on_finish.append(lambda: self._pauses.remove(pause))
            if peer is not None:
                peer.track(pause)
            if not length:
                pause.finish()
        try:
            yield pause
            self._check_open()
            if journey.patience < journey.delay:
                raise TimeoutError("timed out")
            journey.patience -= length
        except BaseException as error:
            if journey.resumption is not None:
                action = journey.resumption.action
                action.outcome = error if isinstance(error, OSError) else ConnectionAbortedError("the client gave up")
                action.failed = True
            raise
        finally:
            pause.finish()
