"""A backoff for a workload whose pods fail without ever starting, as when a template names a node that is full.

Kubernetes replaces them as fast as it can, for ever. Here that would keep the cluster from ever coming to rest.
"""

from __future__ import annotations

from dataclasses import dataclass

from harness.core.workqueue import Backoff

BACKOFF = Backoff(1, 900)
FREE_ROUNDS = 3


@dataclass(slots=True)
class FailedStarts:
    """One workload's recent rounds of pods that failed without starting."""

    rounds: int = 0
    last: float = 0
    has_retried: bool = True
    """Whether pods have been made since the last failure. All of those that fail count as one round."""

    def record(self, now: float) -> None:
        if self.has_retried:
            self.rounds = 1 if now - self.last > 2 * BACKOFF.longest else self.rounds + 1
            self.last = now
            self.has_retried = False

    def wait(self, now: float) -> float:
        """Seconds until pods may be made again."""
        if self.rounds <= FREE_ROUNDS:
            return 0
        return max(round(self.last + BACKOFF.delay(self.rounds - FREE_ROUNDS) - now, 6), 0)
