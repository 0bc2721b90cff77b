"""A cluster made from a dump, for the commands that answer a question about one."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from harness.cli.inputs import source

if TYPE_CHECKING:
    from harness.cluster import Cluster
    from harness.model.manifests import Manifest

scheduler_config_option = click.option(
    "--scheduler-config", metavar="FILE", help="The cluster's KubeSchedulerConfiguration, if it is not the default."
)


def load_dump(dump: str, scheduler_config: str | None, **arguments: Any) -> "Cluster":
    """Its clock stands at the latest time that the dump mentions, so that ages are as they were."""
    from harness.cluster import Cluster
    from harness.model.manifests import read_manifests

    manifests = read_manifests(source(dump))
    if not any(manifest.content["kind"] == "Node" for manifest in manifests):
        raise ValueError(f"{dump} has no Node; make the dump with: kubectl get nodes,pods,... -A -o json")
    configuration = None if scheduler_config is None else source(scheduler_config)
    cluster = Cluster(start=_latest_time(manifests), scheduler_config=configuration, **arguments)
    cluster.load(manifests)
    return cluster


def _latest_time(manifests: Iterable["Manifest"]) -> datetime | None:
    from harness.model.frozen import dig

    times = set()
    for manifest in manifests:
        times.add(str(dig(manifest.content, ("metadata", "creationTimestamp"))))
        conditions = dig(manifest.content, ("status", "conditions"))
        for condition in conditions if isinstance(conditions, list) else ():
            times |= {str(dig(condition, (key,))) for key in ("lastHeartbeatTime", "lastTransitionTime")}
    for text in sorted(times, reverse=True):
        with suppress(ValueError):
            return datetime.fromisoformat(text).astimezone()
    return None
