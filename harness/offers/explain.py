"""A dry run for a pod of the offers scheduler, on a pool of its own in which no host is leased or reserved."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from harness.model.objects import Object, full_name, key_of
from harness.model.pods import is_finished, node_name
from harness.offers import reading
from harness.offers.config import Config
from harness.offers.pool import HostPool
from harness.offers.settings import CONFIG_MAP, config_of
from harness.offers.steps import Acquired
from harness.offers.tasks import Task
from harness.scheduler import Decision, Handle, Rejection


def explain(handle: Handle, pod: Object) -> Decision:
    """A node is refused under its tally. The engine has no scores."""
    if pod["spec"].get("schedulingGates"):
        return Decision(full_name(pod), message="it waits for its scheduling gates")
    try:
        task = reading.task_of(pod, handle.api.objects("Node"))
    except ValueError as error:
        return Decision(full_name(pod), message=str(error))
    pool = _pool_without(handle, pod)
    verdicts = {name: pool.judge(name, task.needs) for name in pool.names}
    feasible = [name for name, verdict in verdicts.items() if verdict == "match"]
    rejected = {
        name: Rejection.of(reading.SCHEDULER_NAME, (verdict,), resolvable=False)
        for name, verdict in verdicts.items()
        if verdict != "match"
    }
    if not feasible:
        return Decision(full_name(pod), rejected=rejected, message=Acquired([], Counter(verdicts.values())).why_none)
    return Decision(full_name(pod), feasible, _best(task, pool, feasible), rejected)


def _pool_without(handle: Handle, pod: Object) -> HostPool:
    api = handle.api
    config = Config()
    if (settings := api.objects("ConfigMap").get(CONFIG_MAP)) is not None:
        with suppress(ValueError):
            config = config_of(settings)
    pool = HostPool(api.runtime, config)
    for node in api.objects("Node").values():
        pool.put_host(reading.host_of(node)[0])
    bound = [(node_name(each), each) for each in api.objects("Pod").values() if node_name(each)]
    for hostname, other in (*bound, *((each.node_name, each.object) for each in reading.expected_pods(handle))):
        if not is_finished(other) and key_of(other) != key_of(pod):
            pool.occupy(hostname, reading.resident_of(other))
    return pool


def _best(task: Task, pool: HostPool, feasible: Sequence[str]) -> list[str]:
    """A task by itself is offered one more host in each round. Where chance or a long wait decides, any may win."""
    if task.preferred_host in feasible:
        return [task.preferred_host]
    if task.spread or task.preferred_host:
        return list(feasible)
    profile = pool.config.profile_of(task)
    offers = [pool.free_on(name, task.needs) for name in feasible[: profile.max_rounds]]
    return [offer.hostname for offer in profile.strategy.place([task], offers) if offer is not None]
