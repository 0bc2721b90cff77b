"""`Sweep`: decides which runs a test gets, and sums up how they ended."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from harness.api.kinds import Kinds
from harness.core.errors import suggestion
from harness.core.wording import abridged
from harness.faults.injection import FAULTS, NotedRequest
from harness.sweeps.options import FaultOptions
from harness.sweeps.run import Outcome, Run

_RUNS_SHOWN = 6


@dataclass(frozen=True, slots=True)
class _Failure:
    run: Run
    what: str
    error: BaseException


class Sweep:
    """The runs of one test, and their results.

    Take a run from `pending`, do it and `conclude` it, until none is left. A clean run plans its faulty ones.
    """

    def __init__(self, seeds: Sequence[int | None], options: FaultOptions | None) -> None:
        self.pending = deque(Run(seed) for seed in seeds)
        self.runs = 0
        self._options = options
        self._clean: Sequence[NotedRequest] = ()
        self._accepted = 0
        self._left_out: list[Run] = []
        self._failures: dict[tuple[type, str], list[_Failure]] = {}
        self._problem: str | None = None

    @property
    def has_failed(self) -> bool:
        return bool(self._failures or self._problem)

    def would_show(self, run: Run, error: BaseException) -> bool:
        """Whether this is the first failure, which is the only one to be shown in full."""
        return not self.has_failed and not (run.fault and self._options and self._options.accepts(error))

    def conclude(self, run: Run, outcome: Outcome) -> None:
        self.runs += 1
        if run.fault is None:
            self._conclude_clean(run, outcome)
        elif (difference := self._difference(run, outcome.requests)) is not None:
            self._stop(
                f"the test's requests differ from run to run, so a fault can't be aimed at one: {difference}. "
                "Look for random names, wall time, threads, or state that outlives the test's fixtures"
            )
        elif self._options and self._options.accepts(outcome.error):
            self._accepted += 1
        else:
            what = f"{FAULTS[run.fault].description}, at request {run.number}: {self._clean[run.number - 1]}"
            self._note(run, what, outcome)

    def headline(self) -> str:
        failed = sum(map(len, self._failures.values()))
        if failed:
            parts = [f"{failed} of {self.runs} runs failed"]
        else:
            parts = ["1 run" if self.runs == 1 else f"{self.runs} runs"]
        if self._accepted:
            parts.append(f"{self._accepted} raised an acceptable exception")
        if self._left_out:
            parts.append(f"{len(self._left_out)} left out by the budget ({_some(self._left_out)})")
        title = "fault sweep" if self._options else "seed sweep"
        return f"{title}: {', '.join(parts)}"

    def report(self, replay_command: Callable[[Run], str]) -> str:
        lines = [self.headline()]
        if self._problem:
            lines.append(self._problem)
        for (_, place), failures in self._failures.items():
            error = failures[0].error
            count = f"{len(failures)} runs failed alike" if len(failures) > 1 else "1 run failed"
            first_line = str(error).strip().partition("\n")[0]
            lines += ["", f"{count}, at {place}: {type(error).__name__}: {first_line}"]
            lines += ["  " + f"{failure.run}  {failure.what}".strip() for failure in failures[:_RUNS_SHOWN]]
            if len(failures) > _RUNS_SHOWN:
                lines.append(f"  and {_some([failure.run for failure in failures[_RUNS_SHOWN:]])}")
            lines.append(f"  replay: {replay_command(failures[0].run)}")
        return "\n".join(lines)

    def _conclude_clean(self, run: Run, outcome: Outcome) -> None:
        self._note(run, "with no fault" if self._options else "", outcome)
        if run.seed is not None and not outcome.took_seed and outcome.error is None:
            self._stop(
                "no cluster took the sweep's seed, so every run would be the same: use the cluster fixture, "
                "or call cluster_factory() or fork() in the test or in a function fixture"
            )
            return
        if self._options is None:
            return
        self._clean = outcome.requests
        if outcome.error is not None:
            self._stop("the test fails with no fault at all, so the sweep went no further")
        elif not outcome.requests:
            self._stop(
                "the test made no request through a client to a cluster from a fixture, so there is nothing to fail "
                "(cluster.apply, get and their like are the test's own hands, and meet no fault)"
            )
        else:
            self._plan(run.seed, self._options)

    def _plan(self, seed: int | None, options: FaultOptions) -> None:
        known = Kinds()
        seen = [request.kind for request in self._clean if request.kind]
        kinds = set()
        for spelling in options.kinds:
            if built_in := known.find(spelling):
                kinds.add(built_in.kind.lower())
            elif spelling.lower() in map(str.lower, seen):
                kinds.add(spelling.lower())
            else:
                self._stop(f'no kind "{spelling}"{suggestion(spelling, [*seen, *(kind.kind for kind in known)])}')
                return
        runs = [
            Run(seed, fault, number)
            for number, request in enumerate(self._clean, 1)
            if request.verb in options.verbs and (not kinds or str(request.kind).lower() in kinds)
            for fault in options.faults
            if FAULTS[fault].can_strike(request)
        ]
        if not runs:
            self._stop(f"none of the chosen faults can strike any of the test's requests: {_some(self._clean)}")
        # Evenly spaced, so that a small budget still reaches the last requests.
        budget = min(options.budget or len(runs), len(runs))
        chosen = {runs[index * len(runs) // budget] for index in range(budget)}
        self._left_out += [run for run in runs if run not in chosen]
        self.pending.extendleft(run for run in reversed(runs) if run in chosen)

    def _difference(self, run: Run, requests: Sequence[NotedRequest]) -> str | None:
        """How a run departed from the clean one before its fault struck, if it did."""
        for index, expected in enumerate(self._clean[: run.number]):
            if index >= len(requests):
                return f"request {index + 1} was `{expected}`, and then was not made"
            if requests[index] != expected:
                return f"request {index + 1} was `{expected}`, and then `{requests[index]}`"
        return None

    def _note(self, run: Run, what: str, outcome: Outcome) -> None:
        if outcome.error is not None:
            self._failures.setdefault((type(outcome.error), outcome.place), []).append(
                _Failure(run, what, outcome.error)
            )

    def _stop(self, problem: str) -> None:
        self._problem = problem
        self.pending.clear()


def _some(entries: Sequence[object]) -> str:
    return abridged(entries, _RUNS_SHOWN)
