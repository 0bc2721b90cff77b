"""`kube-harness what-if`."""

import dataclasses
import sys
from typing import Any

import click

from harness.cli.inputs import one_stdin, refusing_bad_input, scheduler_config_option, source
from harness.cli.output import output_option, progress, say, say_json


@click.command("what-if")
@click.argument("dump")
@click.option("--policy", required=True, metavar="FILE", help="A DeschedulerPolicy, or the ConfigMap that holds one.")
@click.option("--cycles", type=click.IntRange(min=1), default=10, show_default=True, help="How many to run at most.")
@scheduler_config_option
@output_option
def what_if(dump: str, policy: str, cycles: int, scheduler_config: str | None, output: str) -> None:
    """Say what a descheduler policy would do, and whether it would ever stop.

    DUMP is a file or a folder of `kubectl get -A -o json` (or yaml), or - for standard input. Exits with 1 if a
    workload keeps being evicted with no gain.
    """
    from harness.cli.dumps import load_dump

    one_stdin(dump, policy, scheduler_config)
    with refusing_bad_input(), progress(f"reading {dump}") as begin:
        cluster = load_dump(dump, scheduler_config, descheduler_policy=source(policy))
        begin(f"running up to {cycles} cycles")
        result = cluster.what_if(cycles=cycles)
    if output == "json":
        moves = [_fields(move) for move in result.moves]
        loops = [_fields(loop, "moves") | {"nodes": loop.nodes, "evictions": len(loop.moves)} for loop in result.loops]
        say_json(_fields(result, "reports") | {"cycles": result.cycles, "moves": moves, "loops": loops})
    else:
        say(str(result))
    sys.exit(1 if result.loops else 0)


def _fields(record: Any, *left_out: str) -> dict[str, Any]:
    return {
        field.name: getattr(record, field.name) for field in dataclasses.fields(record) if field.name not in left_out
    }
