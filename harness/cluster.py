"""`Cluster`: the test's verbs, each of which delegates. What a plain test does not need is imported by its verb."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, Unpack, cast

from harness import agent
from harness import scheduler as scheduling
from harness.agent.agents import NO_AGENTS, Agents
from harness.api import direct, kubernetes_service
from harness.api.access import built_in
from harness.api.users import ADMINISTRATOR, User, user_named
from harness.core.chain import ReactionFunc, SimpleReactor, name_of
from harness.core.clock import DEFAULT_START, Duration, format_duration, seconds
from harness.core.delays import delaying, fields_for_delay
from harness.core.errors import Unsupported, WaitTimeout
from harness.core.log import Actions
from harness.core.predicates import Predicate
from harness.core.query import Query
from harness.core.script import CountedReactor, Script, outcome_reaction
from harness.core.trail import DEFAULT_LIMIT
from harness.core.waiting import run_until, threads_hint, wait_until
from harness.faults.invariants import Invariant
from harness.model.frozen import Json
from harness.model.manifests import Source, in_namespace, read_manifests
from harness.model.objects import Object
from harness.subjects import pod_to_explain, stored
from harness.transport import Server
from harness.wiring import Settings, Wiring

if TYPE_CHECKING:
    from harness.api.access.permissions import Permissions
    from harness.autoscaling.load import Load
    from harness.autoscaling.series import Amount
    from harness.descheduler import Interval, Report
    from harness.programs.program import Program
    from harness.what_if import WhatIf

T = TypeVar("T")


class Cluster:
    """A whole Kubernetes cluster in memory, on a virtual clock. The same seed gives the same run."""

    def __init__(
        self,
        seed: int = 0,
        start: datetime | Literal["now"] | None = None,
        pace: float = 0,
        scheduler: bool = True,
        controllers: bool | Collection[str] = True,
        agents: bool = True,
        auto_settle: bool = True,
        scheduler_config: Source = None,
        descheduler_policy: Source = None,
        *,
        user: str | None = None,
        authorization: Literal["enforce", "audit"] = "enforce",
        admission: bool | Collection[str] = True,
        max_actions: int | None = DEFAULT_LIMIT,
    ) -> None:
        if type(seed) is not int:
            raise TypeError(f"seed must be an int, got {seed!r}")
        if not isinstance(pace, (int, float)) or not 0 <= pace < float("inf"):
            raise ValueError(f"pace is how many times faster than wall time the clock runs, or 0; got {pace!r}")
        if isinstance(scheduler, (Mapping, str, PathLike)):
            raise TypeError("scheduler is True or False; give a configuration as scheduler_config=")
        if authorization not in ("enforce", "audit"):
            raise ValueError(f'authorization is "enforce" or "audit", got {authorization!r}')
        if max_actions is not None and (type(max_actions) is not int or max_actions < 1):
            raise ValueError(f"max_actions is a whole number from 1, or None to keep all; got {max_actions!r}")
        self._attach(
            Wiring(
                Settings(
                    seed,
                    _start_time(start, pace),
                    pace,
                    scheduler,
                    controllers,
                    agents,
                    auto_settle,
                    scheduler_config,
                    descheduler_policy,
                    user=_user(user) or ADMINISTRATOR,
                    authorization=authorization,
                    admission=admission,
                    max_actions=max_actions,
                )
            )
        )

    def _attach(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._api = wiring.api
        self._runtime = wiring.runtime

    @property
    def seed(self) -> int:
        return self._runtime.seed

    @property
    def now(self) -> datetime:
        return self._runtime.clock.now

    @property
    def actions(self) -> Actions:
        """Everything that has happened, in order. A long run keeps the latest `max_actions`."""
        return Actions(self._runtime.log, self._runtime.log.entries)

    def apply(self, *sources: Source, namespace: str | None = None) -> builtins.list[Object]:
        """Create or update objects from dicts, client models, YAML text, files and folders. All or nothing.

        `namespace` is for the objects that name none.
        """
        with self._runtime:
            manifests = read_manifests(*sources)
            return direct.apply(self._api, manifests if namespace is None else in_namespace(manifests, namespace))

    def load(self, *sources: Source) -> builtins.list[Object]:
        """Restore objects as given, with their status, uids and times."""
        with self._runtime:
            return direct.load(self._api, read_manifests(*sources))

    def get(self, kind: str, name: str, namespace: str = "default") -> Object:
        with self._runtime:
            return stored(self._api, kind, name, namespace)

    def list(
        self, kind: str, namespace: str | None = None, labels: str | Json | None = None, fields: str | None = None
    ) -> builtins.list[Object]:
        """Objects in the order of namespace and name. With no namespace, those of all.

        The Service `default/kubernetes`, its endpoints and the built-in roles show only to a selector, or once they
        have been written to.
        """
        with self._runtime:
            if not isinstance(fields, str | None):
                raise TypeError(f'fields= takes a selector such as "spec.nodeName=node-0", got {fields!r}')
            found = self._api.list(kind, namespace, labels, fields or "")
            return found if labels or fields else [obj for obj in found if not _comes_with_every_cluster(obj)]

    def patch(self, kind: str, name: str, patch: Json, namespace: str = "default") -> Object:
        """Apply a merge patch, which may touch the status."""
        with self._runtime:
            return direct.patch(self._api, self.get(kind, name, namespace), patch)

    def delete(
        self,
        kind: str,
        name: str,
        namespace: str = "default",
        *,
        grace_period: int | None = None,
        propagation: Literal["Background", "Foreground", "Orphan"] = "Background",
    ) -> None:
        """Delete an object as kubectl does: finalizers and a pod's grace period may keep it for a while."""
        with self._runtime:
            self._api.delete(self.get(kind, name, namespace), grace_period=grace_period, propagation=propagation)

    def settle(self) -> None:
        """Do all work that is due. The clock stays."""
        with self._runtime:
            self._runtime.loop.settle()
            self._runtime.extend_wait(None)

    def advance(self, duration: Duration) -> None:
        """Move the clock, jumping from timer to timer."""
        with self._runtime:
            self._runtime.loop.advance(seconds(duration))
            self._runtime.extend_wait(None)

    def run_until(self, predicate: Predicate, timeout: Duration = "1h") -> None:
        """Move the clock until the predicate holds, or raise `WaitTimeout`."""
        if not run_until(self._runtime, predicate, seconds(timeout)) and not self._runtime.extend_wait(predicate):
            waited = f"{format_duration(seconds(timeout))} of virtual time"
            raise self._timeout(predicate, waited, threads_hint(self._runtime))
        self._runtime.extend_wait(None)

    async def wait_for(self, predicate: Predicate, timeout: Duration = 10) -> None:
        """Let other tasks run until the predicate holds. The clock stays, and the timeout is wall time."""
        holds = await wait_until(self._runtime, predicate, seconds(timeout), settles=self._wiring.settings.auto_settle)
        if not holds and not self._runtime.extend_wait(predicate):
            raise self._timeout(predicate, f"{format_duration(seconds(timeout))} of wall time")
        self._runtime.extend_wait(None)

    def explain(self, pod: Source, namespace: str = "default") -> scheduling.Decision:
        """Where a pod would go, and why not elsewhere. It is a name, `namespace/name`, or a manifest. A dry run."""
        with self._runtime, pod_to_explain(self._api, pod, namespace) as subject:
            return self._wiring.scheduler.explain(subject)

    def fork(self) -> Cluster:
        """An independent copy with the same objects, clock, configuration and plugins, but no reactors or fakes."""
        twin = object.__new__(type(self))
        with self._runtime:
            twin._attach(self._wiring.fork())
        self._wiring.announce_fork(twin)
        return twin

    def react(
        self,
        point: str,
        reaction: ReactionFunc | None = None,
        *,
        skip: int = 0,
        times: int | None = None,
        returns: Any = None,
        raises: BaseException | type[BaseException] | None = None,
        optional: bool = False,
        delay: Duration | None = None,
        **fields: Any,
    ) -> Script:
        """Script the actions at `point` that have these fields, with a function or with a fixed outcome.

        A fixed outcome that never fires fails the test, unless it is `optional`. With a `delay`, a client's request
        first waits that long.
        """
        given = [
            name
            for name, value in (("a reaction", reaction), ("returns=", returns), ("raises=", raises))
            if value is not None
        ]
        if len(given) > 1:
            raise TypeError(f"react takes one of a reaction, returns= and raises=, but got {' and '.join(given)}")
        must_fire = (bool(given) or delay is not None) and reaction is None and not optional
        reaction = outcome_reaction(returns, raises) if reaction is None else reaction
        if delay is not None:
            fields = fields_for_delay(point, fields)
            reaction = delaying(delay, SimpleReactor(point, reaction).reaction)
        with self._runtime:
            query = Query(point, fields, self._runtime.log.field_tests)
            return self._runtime.reactors.add_script(CountedReactor(query, reaction, skip, times), must_fire=must_fire)

    def install(self, plugin: Any, name: str | None = None, weight: int = 1) -> None:
        """Enable a plugin in every profile that does not mention it, or start a controller."""
        with self._runtime:
            self._wiring.install(plugin, name, weight)

    def webhook(self, name: str, handler: Callable[[dict[str, Any]], Any]) -> None:
        """Serve the webhook of this name, or the conversion of the definition of this name, in place of its server.

        `handler` takes a review and returns one, both as dicts in wire format. It may be async, and call the cluster.
        """
        with self._runtime:
            self._api.serve_webhook(name, handler)

    def deschedule(self, policy: Source = None) -> Report:
        """Run one cycle of the descheduler, and report what it evicted or kept and why. The cluster does not settle."""
        with self._runtime:
            return self._wiring.descheduler.run(policy)

    def deschedule_every(self, interval: Duration, policy: Source = None) -> Interval:
        """Run the descheduler as its Deployment does: at the next `settle`, and then at each interval."""
        with self._runtime:
            return self._wiring.descheduler.run_every(interval, policy)

    def what_if(self, policy: Source = None, cycles: int = 10, *, interval: Duration = 0) -> WhatIf:
        """Run a descheduler policy on a copy, with every component, until it converges or shows its loops."""
        from harness.what_if.simulation import what_if

        with self._runtime:
            return what_if(
                lambda: self._wiring.fork(scheduler=True, controllers=True, agents=True, pace=0),
                policy,
                cycles,
                interval,
            )

    def image(
        self, glob: str, *, usage: Mapping[str, Amount] | None = None, **script: Unpack[agent.ImageOptions]
    ) -> None:
        """Say what the containers of matching images do, or which code they run, from their next start.

        `usage` is the cpu and memory that each uses. It holds at once, and is kept apart from the other options.
        """
        with self._runtime.lock:
            checked = None if usage is None else self._load().read_usage(usage)
            if script or checked is None:
                agents = self._agents()
                if script.get("runs") is not None:
                    script["runs"] = self._wiring.look_up("containers.prepare")(script["runs"])
                agents.image(glob, **script)
            if checked is not None:
                self._load().set_usage(glob, checked)

    def demand(
        self,
        workload: str | Object,
        namespace: str = "default",
        *,
        cpu: Amount | None = None,
        memory: Amount | None = None,
    ) -> None:
        """Set a total that a workload's ready pods share: a quantity, or a function of the seconds since this call."""
        with self._runtime:
            self._load().set_demand(workload, namespace, cpu=cpu, memory=memory)

    def metric(self, name: str, value: Amount | None, *, shared: bool = False) -> None:
        """Set an external, object or pods metric, or with `None` remove it. Ready pods divide a `shared` one."""
        with self._runtime:
            self._load().set_metric(name, value, shared=shared)

    def node_group(
        self, name: str, *, min_size: int = 0, max_size: int, starts_in: Duration = "2m", **node: Any
    ) -> None:
        """Declare a group of nodes that the node autoscaler grows and shrinks. `node` is `make.nodes`' arguments."""
        from harness.make import node as make_node

        with self._runtime:
            self._wiring.look_up("node_autoscaler.set_group")(name, min_size, max_size, starts_in, make_node, node)

    def pod(self, name: str, namespace: str = "default") -> agent.PodHandle:
        """Act on one pod's containers: crash them, complete them or change their readiness."""
        return agent.PodHandle(self._agents(), name, namespace)

    def node(self, name: str) -> agent.NodeHandle:
        """Act on one node: fail, reboot or drain it, or look at its files and units."""
        return agent.NodeHandle(self._api, self._wiring.agents, name)

    def always(self, predicate: Predicate, description: str | None = None) -> Invariant:
        """Check the predicate after every change to the store. The call that breaks it raises `AssertionError`."""
        with self._runtime:
            return Invariant(self._api, predicate, description)

    def run(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        """Call a reconciler, plain or async. A fault sweep also kills it after each write, and calls it again."""
        return self._wiring.supervisor.run(function, *args, **kwargs)

    def start(
        self, function: Callable[[], Any], *, name: str | None = None, user: str | None = None, restarts: bool = False
    ) -> Program:
        """Run a plain or async function as one more component, on the cluster's clock, from the next `settle`."""
        with self._runtime:
            program: Program = self._wiring.look_up("programs.add")(function, name, _user(user), restarts)
            return program

    def freeze_time(self, budget: Duration = "1d") -> AbstractContextManager[None]:
        """Within the block, this thread's code sees the cluster's clock, and advances it by sleeping."""
        from harness.core.virtual_time.freeze import freeze_time
        from harness.report.summary import unfinished_pods

        return freeze_time(self._runtime, seconds(budget), lambda: unfinished_pods(self._api))

    def client(self, *, user: str | None = None) -> Any:
        """An `ApiClient` of the official client that talks to this cluster, in process."""
        return self._wiring.gateway.client(_user(user))

    def kubeconfig(self, user: str) -> Path:
        """Serve the cluster, and write a kubeconfig with which any program is that user."""
        return self._wiring.gateway.kubeconfig(user_named(user))

    def permissions(self, user: str) -> Permissions:
        """What a user's requests so far have needed, set against the roles that they have."""
        from harness.api.access.permissions import permissions_of

        with self._runtime:
            return permissions_of(self._api, user_named(user))

    def serve(self, port: int = 0) -> Server:
        """Serve the API over HTTPS on loopback, until the cluster closes. Later calls return the same server."""
        return self._wiring.gateway.serve(port)

    def end_watches(self, kind: str | None = None) -> int:
        """End clients' open watches, as a timeout does, and return how many there were."""
        return self._wiring.gateway.interrupt_watches(kind, expire=False)

    def expire_watches(self, kind: str | None = None) -> int:
        """End clients' open watches with 410 and forget the history, so that they must list again."""
        return self._wiring.gateway.interrupt_watches(kind, expire=True)

    def outage(self, duration: Duration) -> None:
        """Disconnect every client from now, until the clock has moved by that much. Components go on working."""
        with self._runtime:
            self._wiring.gateway.begin_outage(seconds(duration))

    def report(self, path: str | PathLike[str], title: str = "kube-harness") -> None:
        """Write the timeline: one HTML file that shows what happened to each object and program."""
        from harness.report import timeline
        from harness.report.files import replace_whole

        with self._runtime:
            replace_whole(path, [timeline.render([timeline.timeline_data(self._api, title)])])

    def save_actions(self, path: str | PathLike[str]) -> None:
        """Write the action log as JSON Lines, which `harness.report.read_actions` opens."""
        from harness.report.action_log import action_lines
        from harness.report.files import replace_whole

        with self._runtime:
            replace_whole(path, action_lines(self._api))

    def close(self) -> None:
        """Stop the servers and the pace, and end open watches. The objects and actions can still be read."""
        self._runtime.close()

    def __enter__(self) -> Self:
        self._wiring.gateway.capture_clients(unless_captured=True)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()
        self._runtime.verify(error)

    def __repr__(self) -> str:
        return f"<Cluster {self._runtime.log.circumstances[1:-1]}>"

    def _load(self) -> Load:
        return cast("Load", self._wiring.component("load"))

    def _agents(self) -> Agents:
        if self._wiring.agents is None:
            raise Unsupported(NO_AGENTS)
        return self._wiring.agents

    def _timeout(self, predicate: Predicate, waited: str, hint: str = "") -> WaitTimeout:
        log = self._runtime.log
        latest = log.table(("", action, "") for action in log.entries.kept[-5:])
        headline = f"{name_of(predicate)} did not hold within {waited} {log.circumstances}{hint}"
        parts = [headline, latest, *(describe() for describe in self._runtime.hints)]
        return WaitTimeout("\n".join(filter(None, parts)))


def wiring_of(cluster: Cluster) -> Wiring:
    """For the harness's own runners and its pytest plugin, which need more than a test does."""
    return cluster._wiring


def _comes_with_every_cluster(obj: Object) -> bool:
    return kubernetes_service.is_untouched(obj) or built_in.is_untouched(obj)


def _user(name: str | None) -> User | None:
    return None if name is None else user_named(name)


def _start_time(start: datetime | str | None, pace: float) -> datetime:
    if start == "now" or (start is None and pace):
        return datetime.now(UTC).replace(microsecond=0)
    if start is None:
        return DEFAULT_START
    if not isinstance(start, datetime) or start.utcoffset() is None:
        raise ValueError(f'start must be a datetime with a time zone, or "now"; got {start!r}')
    return start
