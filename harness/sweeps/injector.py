"""`Injector`: a sweep's hand in one run. It notes what clients ask and see, and brings the run's faults about."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Hashable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from harness.api.call import TEST_ACTOR
from harness.api.kinds import Kind
from harness.core.action import Action
from harness.core.chain import Chain, SimpleReactor
from harness.core.clock import format_duration
from harness.core.errors import ScriptedException
from harness.core.predicates import Predicate
from harness.core.virtual_time.timekeeper import current_timekeeper
from harness.core.waiting import run_until
from harness.faults.crashes import Crash
from harness.model.frozen import Json
from harness.sweeps.convergence import Baseline
from harness.sweeps.crash_loops import StruckProgram, deaths_in
from harness.sweeps.faults import FAULTS, Scene
from harness.sweeps.hindsight import Noted, complete
from harness.sweeps.kopf_limits import has_stalled, spare_kopf
from harness.sweeps.run import Run, Strike
from harness.sweeps.snapshots import Snapshot
from harness.sweeps.targets import (
    EVENT,
    WRITES,
    Aim,
    Target,
    call_stack,
    lasting_name,
    names_version,
    subject_of,
)
from harness.transport.rest.discovery import find_kind
from harness.transport.rest.peers import Peer
from harness.transport.rest.routes import parse_route
from harness.wiring import Wiring

_DEATHS_PER_FAULT = 2
"""How often a program may die once a fault is over. More than that is a crash loop."""
_AFTERMATH_SECONDS = 90
"""How long after a fault its harm may show. It covers kopf's retry, and a resync each minute."""


@dataclass(frozen=True, slots=True)
class Struck:
    """A fault that came about. It outlives its run, so it holds nothing that leads to the cluster."""

    fault: str
    meaning: str
    target: Target
    wait: int
    """The test's wait in which it struck, or the next one."""

    def __str__(self) -> str:
        return f"{self.meaning}, at {self.target}"


@dataclass(slots=True)
class _Site:
    """One cluster of the run."""

    wiring: Wiring
    faults_end: float | None = None
    """When the last fault against a program is over, in seconds of the clock."""
    struck_programs: list[str] = field(default_factory=list)
    steps: list[Action] = field(default_factory=list)
    """The test's own writes."""
    scanned: int = 0
    noted: list[Noted] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)

    def name_of(self, peer: Peer) -> str:
        """By which faults are aimed at it."""
        if peer.program not in self.names:
            self.names[peer.program] = lasting_name(self.wiring.api, peer.program)
        return self.names[peer.program]

    def count_steps(self) -> int:
        entries = self.wiring.runtime.log.entries
        self.steps += [action for action in entries[self.scanned :] if action.actor == TEST_ACTOR]
        self.scanned = len(entries)
        return len(self.steps)


class Injector:
    """It serves any number of clusters, and counts their requests together."""

    def __init__(
        self,
        run: Run,
        recovery: float,
        *,
        takes_snapshots: bool = False,
        baseline: Baseline | None = None,
        last_wait: int | None = None,
        dying_anyway: Collection[str] = (),
    ) -> None:
        """The last two are facts of the clean run: its number of waits, and the programs that died in it."""
        self.name = str(run)
        self.replay_command = ""
        self.targets: list[Target] = []
        self.struck: list[Struck] = []
        self.unstruck = list(run.strikes)
        self.snapshots: list[Snapshot] = []
        self.waits = 0
        """How many of the test's waits have ended."""
        self.aftermath_wait: int | None = None
        """The test's last wait, if it went on until the harm of a fault would show."""
        self.died: set[str] = set()
        """The programs that an exception has ended."""
        self.has_stalled_kopf = False
        self.has_finished = False
        """Whether the test's body came to its end."""
        self._run = run
        self._recovery = recovery
        self._takes_snapshots = takes_snapshots
        self._baseline = baseline
        self._last_wait = last_wait
        self._dying_anyway = dying_anyway
        self._timeouts = 0
        self._sites: list[_Site] = []
        self._requests = 0
        self._counts: Counter[Hashable] = Counter()
        self._cached_lists: set[tuple[str | None, str | None, int]] = set()
        self._late_deaths: Counter[str] = Counter()

    def attach(self, wiring: Wiring) -> Callable[[], None]:
        """Returns the function that detaches it."""
        site, runtime, undo = _Site(wiring), wiring.runtime, ExitStack()
        self._sites.append(site)
        undo.callback(self._close, site)
        chain = Chain("fault-sweep", runtime.log)
        chain.reactors.append(SimpleReactor("api.*", partial(self._on_request, site)))
        runtime.reactors.chains.insert(0, chain)  # First, so that it also sees the requests that the test scripts.
        undo.callback(runtime.reactors.chains.remove, chain)
        observers, observe = wiring.gateway.network.observers, partial(self._on_event, site)
        observers.append(observe)
        undo.callback(observers.remove, observe)
        undo.callback(setattr, runtime, "extend_wait", runtime.extend_wait)
        runtime.extend_wait = partial(self._extend_wait, site)
        return undo.close

    def finish(self) -> None:
        """After a body that passed: look for crash loops, and see that the clusters end as they should."""
        __tracebackhide__ = True
        self.has_finished = True
        programs = [
            StruckProgram(name, site.wiring.runtime.log, site.faults_end or 0, _DEATHS_PER_FAULT * len(self.struck))
            for site in self._sites
            for name in site.struck_programs
            if site.names[name] not in self._dying_anyway
        ]
        suspects = [program for program in programs if program.is_suspect]
        if not (suspects or self._takes_snapshots or self._baseline):
            return
        for index, site in enumerate(self._sites):
            clean_end = None if self._baseline is None else self._baseline.end_of(index)
            self._run_out(site, clean_end)
        for program in suspects:
            program.check()
        if self._takes_snapshots or self._baseline:
            self.snapshots = [Snapshot.of(site.wiring.api) for site in self._sites]
        if self._baseline is not None:
            self._baseline.check(self.snapshots)

    def _on_request(self, site: _Site, action: Action) -> Any:
        wiring = site.wiring
        if action.actor != "client":
            return None
        if wiring.supervisor.is_dead:
            raise ScriptedException(Crash())
        network, verb = wiring.gateway.network, action.point.removeprefix("api.")
        peer = network.request.peer if network.request and action.program else None
        program = None if peer is None else site.name_of(peer)
        meaning = (program, verb, action.kind, action.subresource)
        place = "/".join(filter(None, (action.namespace, action.name, action.subresource)))
        steps = site.count_steps()
        target = Target(
            self._next_aim(*meaning),
            " ".join(filter(None, (verb, action.kind, place, program and f"by {program}"))),
            (meaning, steps, call_stack()),
            subject_of(action),
            is_conditional=names_version(action),
            is_supervised=wiring.supervisor.is_running,
            is_by_drain=network.request is None and verb != "exec",
            is_on_clock=network.client_can_wait and _waits_on_clock(wiring),
        )
        if program and network.request and network.request.headers.get("user-agent", "").startswith("kopf/"):
            target.is_by_kopf = True
        if program and verb == "list" and network.request and network.request.accepts_cached:
            key = (program, action.kind, wiring.look_up("programs.lives_of")(peer))
            target.fills_new_cache = key[2] > 1 and key not in self._cached_lists
            self._cached_lists.add(key)
        self._requests += 1
        site.noted.append(Noted(target, action, steps))
        strike = self._note(target, Aim(None, None, None, None, self._requests))
        if strike is None:
            return None
        scene = partial(Scene, wiring, _kind_of(wiring), action, peer, wiring.api.version)
        return self._strike(site, strike, target, action, scene)

    def _on_event(self, site: _Site, peer: Peer, kind: Kind, obj: Json) -> None:
        wiring, metadata = site.wiring, obj["metadata"]
        program, cause, steps = site.name_of(peer), wiring.api.cause, site.count_steps()
        origin = cause and (site.names.get(cause.program or "") or cause.actor, cause.point, cause.subresource)
        place = "/".join(filter(None, (metadata.get("namespace"), metadata.get("name"))))
        target = Target(
            self._next_aim(program, EVENT, kind.kind, None),
            f"the news for {program} of "
            + (f"{cause.point} {cause.describe()}" if cause else f"a change to {kind.kind} {place}"),
            (program, kind.kind, origin, steps),
            cause and subject_of(cause),
        )
        if cause is not None:
            site.noted.append(Noted(target, cause, steps, metadata.get("uid")))
        if strike := self._note(target):
            scene = partial(Scene, wiring, kind, None, peer, int(metadata["resourceVersion"]) - 1)
            self._strike(site, strike, target, cause, scene)

    def _next_aim(self, program: str | None, verb: str, kind: str | None, subresource: str | None) -> Aim:
        meaning = (program, verb, kind, subresource)
        self._counts[meaning] += 1
        return Aim(*meaning, self._counts[meaning])

    def _note(self, target: Target, alias: Aim | None = None) -> Strike | None:
        """Returns the strike that is aimed at it, if there is one."""
        self.targets.append(target)
        return next((strike for strike in self.unstruck if strike.aim in (target.aim, alias)), None)

    def _strike(
        self, site: _Site, strike: Strike, target: Target, action: Action | None, scene_for: Callable[[float], Scene]
    ) -> Any:
        fault, runtime = FAULTS[strike.fault], site.wiring.runtime
        scene = scene_for(fault.length if strike.length is None else strike.length)
        program = None if scene.peer is None else scene.peer.program
        # A name may have been written by hand, and threads may bring another request to this place.
        is_program = program is not None
        supposed = replace(
            target, wrote=target.aim.verb in WRITES, is_listed_from_cache=is_program, brings_step=is_program
        )
        if not fault.can_strike(supposed):
            return None
        self.unstruck.remove(strike)
        meaning = fault.description.format(format_duration(scene.length))
        self.struck.append(Struck(fault.name, meaning, target, self.waits + 1))
        runtime.log.note(program or "", "fault", f"{fault.name}: {self.struck[-1]}")
        if program is not None:
            site.struck_programs.append(program)
            site.faults_end = max(site.faults_end or 0, runtime.clock.elapsed + scene.length)
            site.wiring.look_up("programs.excuse_deaths")(scene.peer, partial(self._excuse_death, site, program))
        return fault.strike(scene)

    def _excuse_death(self, site: _Site, program: str) -> bool:
        is_lasting = any(FAULTS[struck.fault].length for struck in self.struck)
        if not is_lasting or site.wiring.runtime.clock.elapsed > (site.faults_end or 0):
            self._late_deaths[program] += 1
        return self._late_deaths[program] <= _DEATHS_PER_FAULT * len(self.struck)

    def _extend_wait(self, site: _Site, awaited: Predicate | None) -> bool:
        runtime = site.wiring.runtime
        if not runtime.loop.may_move_clock:
            return False
        self.waits += 1
        self._timeouts += awaited is not None  # Such a wait ends twice, and the clean run had none.
        if self.waits not in self._run.longer_waits:
            if awaited is None and self.waits - self._timeouts == self._last_wait:
                self._await_aftermath(site)
            return False
        length = max((site.faults_end or 0) - runtime.clock.elapsed, 0) + self._recovery
        runtime.log.note("", "recovery", f"the sweep waits up to {format_duration(length)} longer than the test")
        return run_until(runtime, awaited or (lambda: False), length)

    def _await_aftermath(self, site: _Site) -> None:
        """A second fault may strike meanwhile, and move the end."""
        runtime, aftermath = site.wiring.runtime, min(_AFTERMATH_SECONDS, self._recovery)
        while site.faults_end is not None and (left := site.faults_end + aftermath - runtime.clock.elapsed) > 1e-6:
            self.aftermath_wait = self.waits
            run_until(runtime, lambda: False, left)

    def _run_out(self, site: _Site, clean_end: float | None) -> None:
        """Until the time at which the clean run was looked at, so that what follows the clock has got as far."""
        runtime = site.wiring.runtime
        if site.wiring.gateway.is_closed or not runtime.loop.may_move_clock:
            return
        with runtime:
            end = runtime.clock.elapsed + self._recovery if clean_end is None else clean_end
            runtime.loop.settle()
            while (left := max(end, self._recovered_at(site)) - runtime.clock.elapsed) > 1e-6:
                runtime.loop.advance(left)

    def _recovered_at(self, site: _Site) -> float:
        """Half the time does here, so that a fault near the test's end does not shift the time of the comparison."""
        return 0 if site.faults_end is None else site.faults_end + self._recovery / 2

    def _close(self, site: _Site) -> None:
        """Note what only hindsight shows, and let go of the cluster."""
        self._sites.remove(site)
        site.count_steps()
        self.died.update(site.names.get(note.program, note.program) for note in deaths_in(site.wiring.runtime.log))
        kopfs = [(each.target, each.action) for each in site.noted if each.target.is_by_kopf]
        spare_kopf(kopfs)
        self.has_stalled_kopf |= has_stalled(kopfs)
        complete(site.noted, site.steps, {(program, kind) for program, kind, _ in self._cached_lists})


def _waits_on_clock(wiring: Wiring) -> bool:
    if current_timekeeper() is not None or wiring.runtime.pace:
        return True
    return wiring.gateway.is_on_own_thread and asyncio._get_running_loop() is None


def _kind_of(wiring: Wiring) -> Kind | None:
    """That of the request which is being answered. An action's is only a name, which two groups may share."""
    request = wiring.gateway.network.request
    route = None if request is None else parse_route(request.path)
    return None if route is None else find_kind(wiring.api.kinds, route)
