"""`Sweep`: decides which runs a test gets.

It runs nothing itself. Its methods are generators that yield a `Trial`, and are sent back its `Outcome`, so that the
plan reads from top to bottom while pytest keeps the loop.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from traceback import walk_tb
from typing import TypeVar

from harness.api.kinds import Kinds
from harness.core.clock import format_duration
from harness.core.errors import suggestion
from harness.core.loop import Loop
from harness.sweeps.convergence import Baseline, as_text
from harness.sweeps.findings import Failure, Findings, some
from harness.sweeps.injector import Injector
from harness.sweeps.options import RECOVERY_SECONDS, FaultOptions
from harness.sweeps.planning import Candidate, Planner, within
from harness.sweeps.run import Run
from harness.sweeps.targets import Target

T = TypeVar("T")

MOST_PAIRS = 300
"""With no budget."""
_MOST_LONGER_WAITS = 3
_MOST_REPLAYS = 5
_CLEAN_REPEATS = 3
_FLAKY = "the test is flaky: {}. Look for chance, wall time, threads, or state that outlives the test's fixtures"


@dataclass(frozen=True, slots=True)
class Trial:
    """A run to be made."""

    run: Run
    injector: Injector
    is_shown: bool = False
    """Whether a failure is to be reported in full, which takes time."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a trial ended."""

    error: BaseException | None = None
    place: str = ""
    """The file and line at which it failed."""
    took_seed: bool = True
    """Whether a cluster was made under the run's seed."""


Trials = Generator[Trial, Outcome, T]


class _Halt(Exception):
    """Ends a sweep that can't do its work, and says why."""


class Sweep:
    """The runs of one test, and their results."""

    def __init__(self, seeds: Sequence[int | None], options: FaultOptions | None) -> None:
        self.findings = Findings("fault sweep" if options else "seed sweep")
        self.expected_runs = len(seeds)
        """As far as is known yet."""
        self._seeds = seeds
        self._options = options
        self._recovery = options.recovery if options else RECOVERY_SECONDS
        self._converges = options is not None and options.converges
        self._baseline: Baseline | None = None
        self._last_wait: int | None = None
        """The number of the test's last wait, for as long as it is taken to be free to go on."""
        self._has_tried_last_wait = False
        self._dying_anyway: set[str] = set()

    def trials(self) -> Trials[None]:
        try:
            for seed in self._seeds:
                clean = yield from self._run_clean(Run(seed))
                if self._options is not None:
                    yield from self._sweep_faults(clean, self._options)
        except _Halt as halt:
            self.findings.problem = str(halt)

    def replay(self, run: Run) -> Trials[None]:
        """The last trial is the run itself. To converge, it needs the clean ones before it."""
        try:
            if self._converges and run.strikes and self._options is not None:
                clean = yield from self._run_clean(Run(run.seed))
                yield from self._learn_baseline(clean, self._options)
        except _Halt as halt:
            self.findings.problem = str(halt)
            return
        trial = self._trial(run, is_shown=True)
        outcome = yield trial
        if outcome.error is None and trial.injector.unstruck:
            requests = [target for target in trial.injector.targets if not target.is_event]
            self.findings.problem = (
                f"--kube-replay={run}: {trial.injector.unstruck[0]} never struck; "
                f"the test made only {len(requests)} requests: {some(requests)}"
            )

    def _trial(self, run: Run, *, is_shown: bool = False) -> Trial:
        if run.strikes:
            injector = Injector(
                run, self._recovery, baseline=self._baseline, last_wait=self._last_wait, dying_anyway=self._dying_anyway
            )
            return Trial(run, injector, is_shown)
        return Trial(run, Injector(run, self._recovery, takes_snapshots=self._converges), is_shown)

    def _repeat(self, run: Run, *, is_shown: bool = False) -> Trials[tuple[Trial, Outcome]]:
        trial = self._trial(run, is_shown=is_shown)
        self.findings.repeats += 1
        return trial, (yield trial)

    def _run_clean(self, run: Run) -> Trials[Trial]:
        trial = self._trial(run, is_shown=not self.findings.has_failed)
        outcome = yield trial
        self.findings.runs += 1
        if outcome.error is not None:
            self.findings.add(Failure(run, "with no fault" if self._options else "", outcome.error), outcome.place)
        elif run.seed is not None and not outcome.took_seed:
            raise _Halt(
                "no cluster took the sweep's seed, so every run would be the same: use the cluster fixture, "
                "or call cluster_factory() or fork() in the test or in a function fixture"
            )
        if self._options is not None and outcome.error is not None:
            _, again = yield from self._repeat(run)
            if again.error is None:
                raise _Halt(_FLAKY.format("with no fault at all, it failed and then passed"))
            raise _Halt("the test fails with no fault at all, so the sweep went no further")
        return trial

    def _sweep_faults(self, clean: Trial, options: FaultOptions) -> Trials[None]:
        findings, targets, seed = self.findings, clean.injector.targets, clean.run.seed
        if not targets:
            raise _Halt(
                "the test made no request through a client to a cluster from a fixture, so there is nothing to fail "
                "(cluster.apply, get and their like are the test's own hands, and meet no fault; "
                "a program runs only during settle, advance and run_until)"
            )
        planner = Planner(options, _kinds_named(options.kinds, targets), targets)
        singles = planner.singles()
        if not singles:
            raise _Halt(
                f"none of the chosen faults can strike any of the test's requests: {some(targets)}"
                + _programs_hint(options, targets)
            )
        findings.repeats_left_out += planner.repeats
        self._dying_anyway = clean.injector.died
        if options.converges:
            yield from self._learn_baseline(clean, options)
        else:
            self._last_wait, self._has_tried_last_wait = clean.injector.waits, False
        failed, struck, known = findings.failed, findings.struck, len(findings.groups)

        budget = options.budget or len(singles) + MOST_PAIRS
        # Pairs are planned from the runs with one fault, so those come first, and leave them half of a tight budget.
        chosen = within(budget - budget // 2 if options.depth > 1 and options.budget else budget, singles)
        yield from self._run_singles(seed, chosen, planner if options.depth > 1 else None)
        tried = {candidate.strikes for candidate in chosen}
        untried = [candidate for candidate in singles if candidate.strikes not in tried]
        if options.depth > 1 and findings.failed == failed:
            pairs = planner.pairs()
            chosen_pairs = pairs[: budget - len(chosen)]
            findings.pairs_left_out += len(pairs) - len(chosen_pairs)
            yield from self._run_pairs(seed, chosen_pairs, {Run(seed, strikes) for strikes in tried})
            rest = within(budget - len(chosen) - len(chosen_pairs), untried)
            yield from self._run_singles(seed, rest, None)
            untried = [candidate for candidate in untried if candidate not in rest]
        findings.left_out += [Run(seed, candidate.strikes) for candidate in untried]

        if findings.failed > failed:
            yield from self._check_failures(clean.run, known)
        elif findings.struck == struck:
            raise _Halt(
                "no fault struck, so the sweep has shown nothing: "
                + _FLAKY.format("its later runs did not make the requests of its first")
            )

    def _learn_baseline(self, clean: Trial, options: FaultOptions) -> Trials[None]:
        baseline = Baseline(clean.injector.snapshots, options.ignore)
        again = yield from self._repeat_clean(clean.run)
        baseline.learn_names(again.injector.snapshots)
        if lines := baseline.differences(again.injector.snapshots):
            raise _Halt(
                _FLAKY.format("two runs with no fault end differently")
                + f", or name these fields in ignore=\n{as_text(lines)}"
            )
        seed = max(snapshot.seed for snapshot in clean.injector.snapshots) + 1
        other, _ = yield from self._repeat(Run(seed))  # It has no snapshots if the test needs its own seed.
        baseline.learn_names(other.injector.snapshots)
        baseline.learn_values(other.injector.snapshots)
        self._baseline = baseline

    def _repeat_clean(self, run: Run) -> Trials[Trial]:
        trial, outcome = yield from self._repeat(run, is_shown=True)
        if outcome.error is not None:
            self.findings.groups.clear()  # No fault is to blame for them.
            self.findings.add(Failure(run, "with no fault", outcome.error), outcome.place)
            raise _Halt(_FLAKY.format("with no fault at all, it passed and then failed"))
        return trial

    def _run_singles(self, seed: int | None, singles: Sequence[Candidate], planner: Planner | None) -> Trials[None]:
        self.expected_runs += len(singles)
        for candidate in singles:
            trial, outcome = yield from self._run_faulted(Run(seed, candidate.strikes))
            self._conclude(trial, outcome)
            if planner is not None and not self._is_failure(outcome) and trial.injector.struck:
                planner.follow(candidate.strikes[0], trial.injector.targets, trial.injector.struck[0].target)

    def _run_pairs(self, seed: int | None, pairs: Sequence[Candidate], tried: set[Run]) -> Trials[None]:
        """The first fault of each has passed alone. So a failure shrinks if its second fails alone, and not else."""
        self.expected_runs += len(pairs)
        for candidate in pairs:
            trial, outcome = yield from self._run_faulted(Run(seed, candidate.strikes))
            alone = Run(seed, candidate.strikes[1:])
            if self._is_failure(outcome) and alone not in tried:
                tried.add(alone)
                self.findings.repeats += 1
                shrunk, its_outcome = yield from self._run_faulted(alone)
                if self._is_failure(its_outcome) and shrunk.injector.struck:
                    trial, outcome = shrunk, its_outcome
            self._conclude(trial, outcome)

    def _run_faulted(self, run: Run) -> Trials[tuple[Trial, Outcome]]:
        """A test that fails may only have looked too early. Then it runs again, and waits longer just before that."""
        trial = self._trial(run)
        outcome = yield trial
        while self._is_failure(outcome):
            wait = trial.injector.aftermath_wait
            if wait is not None and not (yield from self._last_wait_may_go_on(run.seed)):
                again = trial.run
            elif wait is not None or _may_be_early(trial, outcome):
                again = replace(run, longer_waits=(*trial.run.longer_waits, wait or trial.injector.waits))
            else:
                break
            trial, outcome = yield from self._repeat(again)
        are_chosen = self._options is not None and self._options.faults is not None
        if self._is_failure(outcome) and trial.injector.has_stalled_kopf and not are_chosen:
            self.findings.kopf_stalls += 1
            return trial, Outcome()
        return trial, outcome

    def _last_wait_may_go_on(self, seed: int | None) -> Trials[bool]:
        """It may not if the test asserts what holds only for a time. A run with no fault shows that."""
        if not self._has_tried_last_wait and self._last_wait is not None:
            self._has_tried_last_wait = True
            _, outcome = yield from self._repeat(Run(seed, longer_waits=(self._last_wait,)))
            if outcome.error is not None:
                self._last_wait = None
        return self._last_wait is not None

    def _is_failure(self, outcome: Outcome) -> bool:
        return outcome.error is not None and not (self._options and self._options.accepts(outcome.error))

    def _conclude(self, trial: Trial, outcome: Outcome) -> None:
        findings, run, injector = self.findings, trial.run, trial.injector
        findings.runs += 1
        findings.planned += len(run.strikes)
        findings.struck += len(injector.struck)
        if injector.unstruck:
            findings.missed.append(run)
        if outcome.error is None:
            return
        if not self._is_failure(outcome):
            findings.accepted += 1
            return
        if not injector.struck:
            findings.groups.clear()
            findings.add(Failure(Run(run.seed), "with no fault", outcome.error), outcome.place)
            raise _Halt(_FLAKY.format("it passed, and then failed before any fault had struck"))
        what = "; then ".join(map(str, injector.struck))
        if run.longer_waits:
            what += f"; also with {format_duration(self._recovery)} to recover"
        run = replace(run, strikes=tuple(strike for strike in run.strikes if strike not in injector.unstruck))
        place = "the end of the test" if injector.has_finished else outcome.place
        findings.add(Failure(run, what, outcome.error), place)

    def _check_failures(self, clean: Run, known: int) -> Trials[None]:
        """See that the faults are to blame, and replay each new kind of failure to show it in full."""
        for _ in range(_CLEAN_REPEATS):
            yield from self._repeat_clean(clean)
        for group in list(self.findings.groups.values())[known:_MOST_REPLAYS]:
            trial, outcome = yield from self._repeat(group.failures[0].run, is_shown=True)
            if outcome.error is None:
                group.remark = (
                    "it passed when it was replayed, so it also depends on the timing of threads or on chance"
                )
            elif (yield from self._needs_overlap(trial)):
                group.remark = (
                    "the first of these passes if the program recovers before the test goes on, so the harm needs "
                    "the test's next step. If that step may count on the program being done, wait for it with run_until"
                )

    def _needs_overlap(self, failed: Trial) -> Trials[bool]:
        """Whether the failure goes away if the wait in which a fault struck is longer too."""
        run, injector = failed.run, failed.injector
        waits = {struck.wait for struck in injector.struck if struck.target.aim.program is not None}
        early = {wait for wait in waits if wait < injector.waits} - set(run.longer_waits)
        if not early:
            return False
        trial, outcome = yield from self._repeat(replace(run, longer_waits=tuple(sorted({*run.longer_waits, *early}))))
        return outcome.error is None and not trial.injector.unstruck


def _may_be_early(trial: Trial, outcome: Outcome) -> bool:
    """What is raised while the cluster runs, such as a broken invariant, is wrong however long the test waits."""
    injector, given = trial.injector, trial.run.longer_waits
    if injector.has_finished or injector.waits in (0, *given) or len(given) >= _MOST_LONGER_WAITS:
        return False
    frames = walk_tb(outcome.error.__traceback__ if outcome.error else None)
    if any(frame.f_code is Loop.settle.__code__ for frame, _ in frames):
        return False
    return any(struck.target.aim.program is not None for struck in injector.struck)


def _programs_hint(options: FaultOptions, targets: Sequence[Target]) -> str:
    if any(target.aim.program for target in targets) or not {"crash", "down", "stale"} & set(options.faults or ()):
        return ""
    return "\ncrash, down and stale strike code that cluster.start runs; crash also strikes a write inside cluster.run"


def _kinds_named(spellings: Sequence[str], targets: Sequence[Target]) -> set[str]:
    known = Kinds()
    seen = [target.aim.kind for target in targets if target.aim.kind]
    kinds = set()
    for spelling in spellings:
        if built_in := known.find(spelling):
            kinds.add(built_in.kind.lower())
        elif spelling.lower() in map(str.lower, seen):
            kinds.add(spelling.lower())
        else:
            raise _Halt(f'no kind "{spelling}"{suggestion(spelling, [*seen, *(kind.kind for kind in known)])}')
    return kinds
