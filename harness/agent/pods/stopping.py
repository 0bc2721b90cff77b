"""Stopping a container as a kubelet does: its `preStop` hook, then SIGTERM, and SIGKILL after the grace period."""

from __future__ import annotations

from harness.agent.moments import SECOND, Moment
from harness.agent.pods.container import Container
from harness.agent.pods.sandbox import Sandbox
from harness.core.errors import Failure
from harness.core.workqueue import Backoff

STOP_BACKOFF = Backoff(1, 300)
SHORTEST_GRACE = 2 * SECOND
"""What a container has after SIGTERM, even if its hook or its wait for others has used up the grace period."""


def begin(sandbox: Sandbox, container: Container, now: Moment, why: str = "") -> None:
    """Announce the stop, and run the hook. A sidecar does that while it waits for its turn."""
    run = container.running
    if run is not None and run.hook_ends_at is None:
        sandbox.note("Killing", why or f"Stopping container {container.name}", container)
        run.hook_ends_at = now + container.hook_sleep("preStop")


def stop(sandbox: Sandbox, container: Container, now: Moment, deadline: Moment, why: str = "") -> None:
    """Ask a running container to stop by the deadline. A failed command is tried again later."""
    run = container.running
    if run is None or (container.not_before > now and not run.is_stopping):
        return
    begin(sandbox, container, now, why)
    if not run.is_stopping:
        try:
            sandbox.command(container, "stop")
        except Failure as error:
            container.stop_failures += 1
            container.not_before = now + STOP_BACKOFF.delay(container.stop_failures) * SECOND
            message = f'error killing pod: failed to "KillContainer" for "{container.name}": {error}'
            sandbox.warn("FailedKillPod", message)
            return
        run.is_stopping = True
        run.stop_at = max(now, run.hook_ends_at or now)
    run.stop_at = min(run.stop_at, max(deadline, now))
    run.kill_at = min(run.kill_at, max(deadline, run.stop_at + SHORTEST_GRACE))
    run.catch_up(now)
