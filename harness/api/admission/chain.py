"""`AdmissionChain`: one ordered list of steps, each with the calls that it is for.

The mutating steps run before validation and the others after it, each in the order of the list. What matches a path is
worked out once, so a write pays only for the steps that concern it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from harness.api.write import AdmissionStep, Operation, Write

OPERATIONS: tuple[Operation, ...] = ("CREATE", "UPDATE", "DELETE", "CONNECT")
WRITES: tuple[Operation, ...] = ("CREATE", "UPDATE")


class Step(NamedTuple):
    """One part of an admission plugin."""

    plugin: str | None
    """Its name in Kubernetes, such as `LimitRanger`. `None` for what is no plugin there, and so is always on."""
    path: str
    """`pods`, `deployments.apps/scale`, or with wildcards as in a webhook's rules: `*`, `pods/*`, `*/status`, `*/*`."""
    operations: Collection[Operation]
    run: AdmissionStep
    is_mutating: bool = False
    needs_decoding: bool = False
    """What it returns is checked and defaulted again. A built-in step returns objects that need neither."""
    configured_by: str | None = None
    """A resource, such as that of policy bindings. While it has no objects the step is left out, and costs nothing."""


class Matches(NamedTuple):
    """The steps for one operation at one path."""

    mutating: tuple[Step, ...]
    validating: tuple[Step, ...]


def concerning(steps: Iterable[Step], resource: str, subresource: str | None, operation: Operation) -> list[Step]:
    suffix = "" if subresource is None else f"/{subresource}"
    paths = {f"{resource}{suffix}", f"*{suffix}", f"{resource}/*", "*/*"}
    return [step for step in steps if step.path in paths and operation in step.operations]


class AdmissionChain:
    """The admission steps of one cluster."""

    def __init__(
        self, built_in: Callable[[str, str | None, Operation], Sequence[Step]], has_objects: Callable[[str], bool]
    ) -> None:
        self.switched_off: Collection[str] = ()
        self._built_in = built_in
        self._added: list[Step] = []
        self._has_objects = has_objects
        self._matches: dict[tuple[str, str | None, Operation], Matches] = {}

    def add(self, step: Step) -> None:
        self._added.append(step)
        self._matches.clear()

    def reconfigure(self) -> None:
        """Call it when an object of `admissionregistration.k8s.io` has come or gone."""
        self._matches.clear()

    def switch_off(self, plugins: Collection[str]) -> None:
        """Leave out the steps of these plugins, also those that are added later."""
        self.switched_off = plugins
        self._matches.clear()

    def matching(self, resource: str, subresource: str | None, operation: Operation) -> Matches:
        key = (resource, subresource, operation)
        if key not in self._matches:
            steps = [*self._built_in(*key), *concerning(self._added, *key)]
            steps = [step for step in steps if step.configured_by is None or self._has_objects(step.configured_by)]
            steps = [step for step in steps if step.plugin not in self.switched_off]
            mutating = [step for step in steps if step.is_mutating]
            validating = [step for step in steps if not step.is_mutating]
            self._matches[key] = Matches(tuple(mutating), tuple(validating))
        return self._matches[key]


def mutate(write: Write, steps: Sequence[Step]) -> None:
    for step in steps:
        changed = step.run(write)
        if changed is not None:
            is_of_the_kind = write.subresource != "scale"
            write.new = write.kind.decode(changed, write.new)[0] if step.needs_decoding and is_of_the_kind else changed
        if write.reinvoke is not None:
            reinvoke, write.reinvoke = write.reinvoke, None
            mutate(write, steps[: steps.index(step)])
            reinvoke()
