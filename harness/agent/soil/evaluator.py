"""The evaluator: runs plans against systemd and the file system, phase by phase, and reports each pod's state."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from harness.agent.soil.allocation import DEFAULT_PATHS, Allocation, SystemPaths
from harness.agent.soil.files import FakeFiles
from harness.agent.soil.instructions import Instruction
from harness.agent.soil.journal import Journal
from harness.agent.soil.manifest import Manifest
from harness.agent.soil.plan import Evaluation
from harness.agent.soil.state import EvaluatorState
from harness.agent.soil.systemd import FakeSystemd, Job
from harness.core.errors import Failure

StatusConsumer = Callable[[str, Mapping[str, Any] | None], object]
Executor = Callable[[str, Instruction], Job | None]
"""Carries out an instruction for the named pod. A cluster's own lets reactors see it first."""


class EvaluatorConfig(NamedTuple):
    """Where units go, which allocations were found on the node, and who is told of each pod's state."""

    system_paths: SystemPaths = DEFAULT_PATHS
    recovery: Sequence[Allocation] = ()
    status_consumer: StatusConsumer | None = None


class _Progress:
    """The progress of one evaluation, or of a retry (`evaluation` is `None`) of what an earlier one left undone."""

    __slots__ = ("evaluation", "name", "remaining", "waiting")

    def __init__(self, name: str, plan: Iterable[Instruction], evaluation: Evaluation | None) -> None:
        self.name = name
        self.evaluation = evaluation
        self.remaining = deque(plan)
        self.waiting: list[Instruction] = []


class Evaluator:
    """Brings a node's units and files to the allocations that it is given.

    It works between `open()` and `close()`, goes as far as it can, and resumes when a job ends.
    """

    def __init__(
        self,
        config: EvaluatorConfig,
        systemd: FakeSystemd,
        files: FakeFiles,
        *,
        executor: Executor | None = None,
        journal: Journal | None = None,
    ) -> None:
        self.config = config
        self.systemd = systemd
        systemd.paths = config.system_paths
        self.files = files
        self.state = EvaluatorState(config.recovery)
        self.journal = journal or Journal()
        self._executor = executor or self._execute_directly
        self._is_open = False
        self._is_working = False
        self._runs: list[_Progress] = []

    def open(self) -> None:
        """Begin to work, and report the recovered pods as `dirty`."""
        self._is_open = True
        dirty = {allocation.name: {"present": "true", "state": "dirty"} for allocation in self.config.recovery}
        self._report("", dirty)

    def close(self) -> None:
        """Stop at once. What was under way is left in the journal."""
        self._is_open = False
        for run in self._runs:
            if run.evaluation is not None:
                for instruction in (*run.waiting, *run.remaining):
                    self.journal.record(run.name, instruction, "the agent stopped")
                self.journal.committed[run.name] = run.evaluation.right
        self._runs.clear()

    def allocate(self, manifest: Manifest, env: Mapping[str, str]) -> None:
        """Create or update a pod."""
        self.submit(manifest.name, Allocation.from_manifest(manifest, env, self.config.system_paths))

    def deallocate(self, name: str) -> None:
        """Remove a pod."""
        self.submit(name, None)

    def submit(self, name: str, allocation: Allocation | None) -> None:
        """Say what is wanted under a name: an allocation, or nothing."""
        if not self._is_open:
            raise RuntimeError("the evaluator is not open: call open() first")
        self._begin(self.state.submit(name, allocation))
        self._work()

    def get_constraint(self, manifest: Manifest) -> dict[str, str]:
        """The pod's own constraint, and that each of its resources is allocated."""
        needs = {f"${{resource.{manifest.name}.{request.name}.allocated}}": "true" for request in manifest.resources}
        return needs | dict(manifest.constraint)

    def retry(self, name: str) -> None:
        """Run a pod's failed instructions again, but for those that a later plan has overtaken."""
        if self._is_open and name in self.journal.committed and not self.is_busy(name):
            self._runs.append(_Progress(name, [entry.instruction for entry in self.journal.entries_of(name)], None))
            self._work()

    def is_busy(self, name: str) -> bool:
        return any(run.name == name for run in self._runs)

    def _execute_directly(self, name: str, instruction: Instruction) -> Job | None:
        return instruction.execute(self.systemd, self.files)

    def _begin(self, evaluations: list[Evaluation]) -> None:
        for evaluation in evaluations:
            self._runs.append(_Progress(evaluation.name, evaluation.plan, evaluation))
            self._report(evaluation.name, {"present": "true", "state": _state_during(evaluation)})

    def _work(self) -> None:
        # The status consumer may submit more. That only queues a run, which the outermost call picks up.
        if self._is_working:
            return
        self._is_working = True
        try:
            while run := next((run for run in self._runs if not run.waiting), None):
                self._advance(run)
        finally:
            self._is_working = False

    def _advance(self, run: _Progress) -> None:
        """Run instructions until the plan is done, or its next phase must wait for a job."""
        remaining = run.remaining
        phase = None
        while remaining and self._is_open and (not run.waiting or remaining[0].phase == phase):
            instruction = remaining.popleft()
            phase = instruction.phase
            if run.evaluation is not None or self.journal.is_outstanding(instruction):
                self._execute(run, instruction)
        if self._is_open and not run.waiting:
            self._finish(run)

    def _execute(self, run: _Progress, instruction: Instruction) -> None:
        try:
            job = self._executor(run.name, instruction)
        except Failure as error:
            self._record(run, instruction, error)
            return
        if job is not None:
            run.waiting.append(instruction)
            job.on_done = partial(self._job_done, run, instruction)
        elif self.journal.entries:
            self._record(run, instruction, None)

    def _job_done(self, run: _Progress, instruction: Instruction, error: Failure | None) -> None:
        if self._is_open:
            run.waiting.remove(instruction)
            if run.evaluation is not None or self.journal.is_outstanding(instruction):
                self._record(run, instruction, error)
            self._work()

    def _record(self, run: _Progress, instruction: Instruction, error: Failure | None) -> None:
        self.journal.record(run.name, instruction, None if error is None else str(error), is_retry=not run.evaluation)

    def _finish(self, run: _Progress) -> None:
        self._runs.remove(run)
        name = run.name
        ready = self.state.commit(name) if run.evaluation else []
        result = run.evaluation.right if run.evaluation else self.state.finished.get(name)
        if self.journal.entries and self.journal.entries_of(name):
            self.journal.committed[name] = result
            self._report(name, {"present": "true", "state": "failed", "failure": self.journal.describe(name)})
        else:
            self.journal.committed.pop(name, None)
            self._report(name, None if result is None else {"present": "true", "state": "done"})
        self._begin(ready)

    def _report(self, topic: str, payload: Mapping[str, Any] | None) -> None:
        if self.config.status_consumer is not None:
            self.config.status_consumer(topic, payload)


def _state_during(evaluation: Evaluation) -> str:
    if evaluation.left is None:
        return "create"
    return "destroy" if evaluation.right is None else "update"
