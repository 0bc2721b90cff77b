"""`kube-harness what-if`."""

from __future__ import annotations

import dataclasses
import gc
import sys
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import click
from click.core import ParameterSource

from harness.cli.errors import BadInput
from harness.cli.inputs import one_stdin, refusing_bad_input, scheduler_config_option, source
from harness.cli.node_options import chosen_nodes, nodes_option, nodes_to_add
from harness.cli.output import output_option, progress, say, say_json

if TYPE_CHECKING:
    from harness.rehearsal.outcome import Outcome
    from harness.what_if import WhatIf

_ONLY_FOR_POLICIES = ("cycles",)
_ONLY_FOR_CHANGES = ("namespace", "starts_in", "drain_timeout", "watch", "max_downtime", "nodes")


def _seconds(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    from harness.core.clock import seconds

    try:
        return None if text is None else seconds(int(text) if text.isdecimal() else text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


_duration_option = partial(click.option, metavar="DURATION", callback=_seconds, show_default=True)


@click.command("what-if")
@click.argument("dump")
@click.option("--drain", multiple=True, metavar="NODES", help="Drain these: a name, a glob or a label selector.")
@click.option("--fail", multiple=True, metavar="NODES", help="Have these go silent: a name, a glob or a selector.")
@click.option("--apply", multiple=True, metavar="FILE", help="Apply these manifests, before any nodes go.")
@click.option("-n", "--namespace", default="default", help="For the manifests that name none.")
@_duration_option("--starts-in", default="10s", help="How long a new container takes to start.")
@_duration_option("--drain-timeout", default="10m", help="How long to try to drain each node.")
@_duration_option("--watch", default="1h", help="How long the cluster has to recover.")
@_duration_option("--max-downtime", help="Also exit with 1 if a workload has no ready pod for longer.")
@click.option("--policy", metavar="FILE", help="Run a DeschedulerPolicy, or the ConfigMap that holds one, instead.")
@click.option("--cycles", type=click.IntRange(min=1), default=10, show_default=True, help="How many to run at most.")
@nodes_option
@scheduler_config_option
@output_option
def what_if(
    dump: str,
    drain: tuple[str, ...],
    fail: tuple[str, ...],
    apply: tuple[str, ...],
    namespace: str,
    starts_in: float,
    drain_timeout: float,
    watch: float,
    max_downtime: float | None,
    policy: str | None,
    cycles: int,
    nodes: str | None,
    scheduler_config: str | None,
    output: str,
) -> None:
    """Say what a drain, a failure, a release or a descheduler policy would do.

    DUMP is a file or a folder of `kubectl get -A -o json` (or yaml) or of manifests, or - for standard input. --drain,
    --fail and --apply may be repeated and combined. Exits with 1 if a drain is blocked, a pod stays Pending or is
    refused, or a workload does not recover; with --policy, if a workload keeps being evicted with no gain.
    """
    from harness.cli.dumps import load_dump
    from harness.cli.running_dumps import load_for_question, manifests_to_apply
    from harness.core.collector import gc_paused
    from harness.model.manifests import read_manifests
    from harness.rehearsal.changes import Change, Rehearsal

    if (policy is not None) == bool(drain or fail or apply):
        raise BadInput("give either --policy, or any of --drain, --fail and --apply")
    _refuse_options_of_the_other_form(_ONLY_FOR_POLICIES if policy is None else _ONLY_FOR_CHANGES)
    one_stdin(dump, policy, scheduler_config, *apply)
    if policy is not None:
        with refusing_bad_input(), progress(f"reading {dump}") as begin:
            cluster = load_dump(dump, scheduler_config, descheduler_policy=source(policy))
            begin(f"running up to {cycles} cycles")
            result = cluster.what_if(cycles=cycles)
        _answer_for_policy(result, output)
    with refusing_bad_input(), progress(f"reading {dump}") as begin:
        manifests = read_manifests(*map(source, apply))
        cluster, installed = load_for_question(dump, scheduler_config, nodes_to_add(nodes), namespace, must_run=True)
        change = Change(
            apply=manifests_to_apply(cluster, manifests, namespace) if apply else (),
            fail=chosen_nodes(cluster.list("Node"), fail),
            drain=chosen_nodes(cluster.list("Node"), drain),
            starts_in=starts_in,
            drain_timeout=drain_timeout,
            watch=watch,
        )
        begin(str(change))
        with gc_paused():
            outcome = Rehearsal(cluster, change, installed).run()
            gc.freeze()  # As with the dump: the command is about to end.
    _answer_for_change(outcome, max_downtime, output)


def _refuse_options_of_the_other_form(names: tuple[str, ...]) -> None:
    context = click.get_current_context()
    for name in names:
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            form = "--policy" if name in _ONLY_FOR_POLICIES else "--drain, --fail and --apply"
            raise BadInput(f"--{name.replace('_', '-')} is only for {form}")


def _answer_for_change(outcome: Outcome, max_downtime: float | None, output: str) -> NoReturn:
    too_long = [
        each.workload for each in outcome.workloads if max_downtime is not None and each.down_seconds > max_downtime
    ]
    if output == "json":
        say_json({"recovers": outcome.recovers, "down_too_long": too_long, **dataclasses.asdict(outcome)})
    else:
        say(str(outcome))
        if too_long:
            say(f"\nDown for longer than --max-downtime: {', '.join(too_long)}")
    sys.exit(0 if outcome.recovers and not too_long else 1)


def _answer_for_policy(result: WhatIf, output: str) -> NoReturn:
    if output == "json":
        moves = [_fields(move) for move in result.moves]
        loops = [_fields(loop, "moves") | {"nodes": loop.nodes, "evictions": len(loop.moves)} for loop in result.loops]
        derived = {"cycles": result.cycles, "why_no_evictions": result.why_no_evictions}
        say_json(_fields(result, "reports") | derived | {"moves": moves, "loops": loops})
    else:
        say(str(result))
    sys.exit(1 if result.loops else 0)


def _fields(record: Any, *left_out: str) -> dict[str, Any]:
    return {
        field.name: getattr(record, field.name) for field in dataclasses.fields(record) if field.name not in left_out
    }
