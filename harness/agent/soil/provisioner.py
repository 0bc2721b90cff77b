"""Decides which manifests a node should run, and in what environment, and keeps the evaluator told."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from harness.agent.soil.allocation import DEFAULT_POD_EXEC, Allocation
from harness.agent.soil.constraints import quoted_keys, satisfies
from harness.agent.soil.evaluator import Evaluator, EvaluatorConfig, Executor, StatusConsumer
from harness.agent.soil.files import FakeFiles
from harness.agent.soil.journal import Journal
from harness.agent.soil.manifest import Manifest
from harness.agent.soil.recovery import recover
from harness.agent.soil.resources import Grants
from harness.agent.soil.systemd import FakeSystemd
from harness.core.errors import NotSettled, suggestion

NAMESPACES = ("public", "private")  # On a shared name the later one wins.
_ROUNDS_PER_POD = 8


class Provisioner:
    """One life of a soil agent. It recovers what the last one left in `files`, and works from `open()` to `close()`."""

    def __init__(
        self,
        systemd: FakeSystemd,
        files: FakeFiles,
        *,
        meta: Mapping[str, str] | None = None,
        status_consumer: StatusConsumer | None = None,
        journal: Journal | None = None,
        executor: Executor | None = None,
    ) -> None:
        found: dict[str, Allocation | None] = {}
        if files:
            found.update((pod.name, pod) for pod in recover(files, systemd.paths))
        if journal is not None:
            found.update(journal.committed)
        recovered = [pod for pod in found.values() if pod is not None]
        config = EvaluatorConfig(systemd.paths, recovered, self._on_status)
        self.evaluator = Evaluator(config, systemd, files, executor=executor, journal=journal)
        self.status: dict[str, Mapping[str, str]] = {}
        self._consumer = status_consumer
        self._meta = meta or {}
        self._is_draining = False
        self._sets: dict[str, dict[str, Manifest]] = {}
        self._unclaimed = {pod.name: pod for pod in recovered if pod.namespace in NAMESPACES}
        self._submitted: dict[str, tuple[Manifest, Mapping[str, str]] | None] = dict.fromkeys(self._unclaimed)
        self._grants = Grants(self._unclaimed.values())
        self._is_open = False
        self._is_stale = False
        self._is_reconciling = False

    @property
    def environment(self) -> dict[str, str]:
        """What sources may quote."""
        return self._own_environment() | self._grants.environment()

    def open(self) -> None:
        self.evaluator.open()
        self._is_open = True
        self._reconcile()

    def close(self) -> None:
        self._is_open = False
        self.evaluator.close()

    def sync(self, namespace: str, manifests: Iterable[Manifest]) -> None:
        """Replace all pods of a namespace."""
        check_namespace(namespace)
        self._sets[namespace] = {pod.name: pod._replace(namespace=namespace) for pod in manifests}
        self._unclaimed = {name: pod for name, pod in self._unclaimed.items() if pod.namespace != namespace}
        self._reconcile()

    def configure(self, sets: Mapping[str, Iterable[Manifest]], meta: Mapping[str, str], draining: bool) -> None:
        """`sync` of both namespaces, `set_meta` and `set_drain` in one step, with no state in between."""
        was_open = self._is_open
        self._is_open = False
        self._meta = meta
        self._is_draining = draining
        for namespace in NAMESPACES:
            self.sync(namespace, sets.get(namespace, ()))
        self._is_open = was_open
        self._reconcile()

    def set_meta(self, meta: Mapping[str, str]) -> None:
        """Replace the values that manifests see as `meta.<key>`."""
        self._meta = meta
        self._reconcile()

    def set_drain(self, draining: bool) -> None:
        """While it drains, a node runs no pod and holds no resource."""
        self._is_draining = draining
        self._reconcile()

    def _on_status(self, topic: str, payload: Mapping[str, Any] | None) -> None:
        if not topic:
            self.status |= {name: state for name, state in (payload or {}).items() if name in self._submitted}
        elif topic in self._submitted:
            if payload is None:
                self.status.pop(topic, None)
            else:
                self.status[topic] = payload
            self._reconcile()
        if self._consumer is not None:
            self._consumer(topic, payload)

    def _reconcile(self) -> None:
        """Decide again and again, until no pod's state changes what another's constraint sees."""
        self._is_stale = True
        if not self._is_open or self._is_reconciling or not (self._sets or self._submitted):
            return
        self._is_reconciling = True
        try:
            for _ in range(_ROUNDS_PER_POD * (1 + len(self._submitted) + sum(map(len, self._sets.values())))):
                self._is_stale = False
                self._decide()
                if not self._is_stale or not self._is_open:
                    return
        finally:
            self._is_reconciling = False
        watchers = [name for name, pod in self._wanted().items() if _quotes(pod.constraint.items(), "provision.")]
        raise NotSettled(f"the constraints of the soil pods {', '.join(watchers)} keep undoing each other")

    def _decide(self) -> None:
        """Submit the pods whose constraints hold, and remove the others."""
        wanted: dict[str, Manifest] = {}
        untouched: dict[str, Allocation] = {}
        if not self._is_draining:
            wanted = self._wanted()
            untouched = {name: it for name, it in self._unclaimed.items() if name not in wanted}
        self._update_resources(wanted.values(), untouched.values())
        env = self.environment
        seen = env | {f"provision.{name}.{key}": it[key] for name, it in self.status.items() for key in it}
        allowed = {name: pod for name, pod in wanted.items() if satisfies(self.evaluator.get_constraint(pod), seen)}
        # A recovered pod that is confirmed counts as done, which may be what another recovered pod depends on.
        for name, pod in allowed.items():
            if self._is_open and self._submitted.get(name) != (pod, env):
                self._submitted[name] = pod, env
                self.evaluator.allocate(pod, env)
                if self.status.get(name, {}).get("state") == "dirty" and name not in self.evaluator.state.pending:
                    self.status[name] = {"present": "true", "state": "done"}
                    self._is_stale = True
        if not self._is_stale:
            self._remove([name for name in sorted(self._submitted) if name not in allowed and name not in untouched])

    def _remove(self, names: Iterable[str]) -> None:
        for name in names:
            if self._is_open:
                self._submitted[name] = None
                self.evaluator.deallocate(name)

    def _wanted(self) -> dict[str, Manifest]:
        pods = {name: pod for namespace in NAMESPACES for name, pod in self._sets.get(namespace, {}).items()}
        # A recovered private pod stays until its own namespace has been heard from.
        shadowed = [name for name, pod in self._unclaimed.items() if pod.namespace == "private"]
        return {name: pods[name] for name in sorted(pods) if name not in shadowed}

    def _update_resources(self, wanted: Iterable[Manifest], untouched: Iterable[Allocation]) -> None:
        env = self._own_environment()
        pods = [(pod.name, pod.providers, pod.resources) for pod in wanted if satisfies(_own_pairs(pod), env)]
        declared = [*((pod.name, pod.providers, [claim.request for claim in pod.claims]) for pod in untouched), *pods]
        self._grants.update(
            {f"{name}.{provider.name}": provider for name, providers, _ in declared for provider in providers},
            {(name, request.name): request.provider for name, _, requests in declared for request in requests},
        )

    def _own_environment(self) -> dict[str, str]:
        return {"system.pod_exec": DEFAULT_POD_EXEC} | {f"meta.{key}": value for key, value in self._meta.items()}


def check_namespace(namespace: str) -> None:
    if namespace not in NAMESPACES:
        raise ValueError(
            f'a soil namespace is "private" or "public", got {namespace!r}{suggestion(namespace, NAMESPACES)}'
        )


def _own_pairs(pod: Manifest) -> dict[str, str]:
    """The pairs that do not depend on what is provided, and so can decide whether to provide it."""
    return dict(pair for pair in pod.constraint.items() if not _quotes([pair], "resource.", "provision."))


def _quotes(pairs: Iterable[tuple[str, str]], *prefixes: str) -> bool:
    return any(key.startswith(prefixes) for pair in pairs for side in pair for key in quoted_keys(side))
