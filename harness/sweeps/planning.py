"""Which faults to try, and which of them first when a budget does not reach for all.

An operator repeats itself: it polls, and it does the same for each object. The hundredth fault in one situation teaches
less than the first in another, so every choice here goes by how often a situation has been tried already.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from random import Random

from harness.sweeps.faults import FAULTS
from harness.sweeps.options import FaultOptions
from harness.sweeps.run import Strike
from harness.sweeps.targets import Target

MOST_PER_SUBJECT, MOST_PER_SITUATION = 2, 6
"""How many of a program's like requests are struck: of those about one object, and of all."""
_LONGEST_DISCONNECT = 3600


@dataclass(frozen=True, slots=True)
class Candidate:
    """A run that could be made."""

    strikes: tuple[Strike, ...]
    target: Target
    """Of its last fault."""
    rank: tuple[int, ...]
    """The lower, the sooner a budget is spent on it."""


class Planner:
    """Plans from the targets of one clean run."""

    def __init__(self, options: FaultOptions, kinds: set[str], clean: Sequence[Target]) -> None:
        """`kinds` are those of the options, in lower case."""
        self.repeats = 0
        """How many targets were left out, as they only repeat others."""
        self._options = options
        self._kinds = kinds
        self._clean = clean
        self._is_only_a_drain = all(target.is_by_drain for target in clean)
        self._clean_counts = Counter((target.situation, target.subject) for target in clean)
        self._seconds: list[tuple[tuple[Strike, Strike], Target, bool]] = []

    def singles(self) -> list[Candidate]:
        """In the order of their targets. The first round gives each situation one fault, and not all the same."""
        candidates = []
        places: dict[Hashable, int] = {}
        wanted = [target for target in self._clean if self._is_wanted(target)]
        distinct = list(_without_repeats(wanted, of_all_code=False))
        self.repeats = len(wanted) - len(distinct)
        for target, occurrence in distinct:
            place = places.setdefault(target.situation, len(places))
            strikes = list(self._strikes_at(target))
            for index, strike in enumerate(strikes):
                candidates.append(Candidate((strike,), target, (occurrence, (index - place) % len(strikes))))
        return candidates

    def follow(self, first: Strike, targets: Sequence[Target], struck: Target) -> None:
        """Note the second faults that a run with one could meet. Its own targets count, as recovery makes new ones."""
        counts: Counter[Hashable] = Counter()
        is_new = {}
        for target in targets:
            key = (target.situation, target.subject)
            counts[key] += 1
            is_new[target] = counts[key] > self._clean_counts[key] or key == (struck.situation, struck.subject)
        later = filter(self._is_wanted, targets[targets.index(struck) + 1 :])
        for target, _ in _without_repeats(later, of_all_code=True):
            self._seconds += [((first, second), target, is_new[target]) for second in self._strikes_at(target)]

    def pairs(self) -> list[Candidate]:
        """A fault in the recovery from another comes first. Among equals the order is random, but always the same."""
        seconds = list(self._seconds)
        Random(0).shuffle(seconds)
        seconds.sort(key=lambda entry: not entry[2])
        tried: Counter[Hashable] = Counter()
        candidates = []
        for (first, second), target, is_new in seconds:
            place = (target.situation, target.subject, second.fault)
            cause = (place, first.fault)
            # Recovery gets each second fault after each kind of first one, before the rest gets it after any.
            rank = (tried[cause], 0, tried[place]) if is_new else (tried[place], 1, 0)
            tried.update((place, cause))
            candidates.append(Candidate((first, second), target, rank))
        return sorted(candidates, key=lambda candidate: candidate.rank)

    def _is_wanted(self, target: Target) -> bool:
        if target.is_by_drain and not self._is_only_a_drain:
            return False  # It gives up at the first error, which says nothing about the code under test.
        verb = "watch" if target.is_event else target.aim.verb
        return verb in self._options.verbs and (not self._kinds or str(target.aim.kind).lower() in self._kinds)

    def _strikes_at(self, target: Target) -> Iterator[Strike]:
        for name in self._faults_for(target):
            fault = FAULTS[name]
            if fault.can_strike(target):
                yield Strike(name, target.aim)
                gap = target.state_lasts
                if name == "disconnect" and gap and fault.length <= gap <= _LONGEST_DISCONNECT:
                    yield Strike(name, target.aim, round(gap + fault.length))  # It misses that state whole.

    def _faults_for(self, target: Target) -> Iterable[str]:
        if self._options.faults is not None:
            return self._options.faults
        if target.aim.program is None:
            return [name for name, fault in FAULTS.items() if not fault.is_for_programs]
        if target.aim.kind == "Event" and not self._kinds:
            return ["error"]
        return [name for name in FAULTS if name != target.spared]


def within(budget: int, candidates: Sequence[Candidate]) -> list[Candidate]:
    """The best so many, in their given order. Equals are evenly spaced, so that the last requests are reached too."""
    chosen: list[Candidate] = []
    for _, group in groupby(sorted(candidates, key=lambda each: each.rank), key=lambda each: each.rank):
        equals = list(group)
        room = min(budget - len(chosen), len(equals))
        chosen += [equals[index * len(equals) // room] for index in range(room)]
    taken = set(map(id, chosen))
    return [candidate for candidate in candidates if id(candidate) in taken]


def _without_repeats(targets: Iterable[Target], *, of_all_code: bool) -> Iterator[tuple[Target, int]]:
    """Each target, with how many before it were in its situation. Other code than a program's ends, so it keeps all."""
    by_situation: Counter[Hashable] = Counter()
    by_subject: Counter[Hashable] = Counter()
    for target in targets:
        subject = (target.situation, target.subject)
        is_repeat = by_subject[subject] >= MOST_PER_SUBJECT or by_situation[target.situation] >= MOST_PER_SITUATION
        if not is_repeat or (target.aim.program is None and not of_all_code):
            yield target, by_situation[target.situation]
            by_situation[target.situation] += 1
            by_subject[subject] += 1
