"""`kube-harness run` and `kube-harness schema`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from harness.cli.inputs import one_stdin, refusing_bad_input, set_option
from harness.cli.output import output_option, say_json

_OUTPUT_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--seed", type=int, help="Replaces each scenario's own seed.")
@click.option("--seeds", type=click.IntRange(min=1), metavar="N", help="Run each under N seeds, from --seed or 0 on.")
@set_option
@click.option("--junit", type=_OUTPUT_FILE, help="Write the results as JUnit XML.")
@click.option("--actions", type=_OUTPUT_FILE, help="Write the action logs as JSON Lines.")
@click.option("--report", type=_OUTPUT_FILE, help="Write the timelines as one HTML page.")
@output_option
def run(
    paths: tuple[str, ...],
    seed: int | None,
    seeds: int | None,
    settings: tuple[str, ...],
    junit: Path | None,
    actions: Path | None,
    report: Path | None,
    output: str,
) -> None:
    """Run scenarios: files, the *.scenario.yaml files in folders, or - for standard input.

    Exits with 1 if an expectation fails, and with 2 for bad input.
    """
    from harness.cli.batch import Batch, find_scenarios
    from harness.cli.junit import junit_xml
    from harness.report.files import replace_whole
    from harness.report.timeline import render

    one_stdin(*paths)
    batch = Batch(keeps_actions=actions is not None, keeps_timelines=report is not None, is_quiet=output == "json")
    with refusing_bad_input():
        scenarios = find_scenarios(paths, settings)
        batch.run(scenarios, [seed] if seeds is None else range(seed or 0, (seed or 0) + seeds))
        if output == "json":
            say_json({"results": [result._asdict() for result in batch.results], **batch.totals()})
        if junit is not None:
            replace_whole(junit, [junit_xml(batch.results)])
        if actions is not None:
            replace_whole(actions, batch.action_lines)
        if report is not None and batch.timelines:
            replace_whole(report, [render(batch.timelines)])
    totals = batch.totals()
    if totals["error"]:
        sys.exit(2)
    sys.exit(1 if totals["failed"] else 0)


@click.command()
def schema() -> None:
    """Print the JSON Schema of scenario files, for editors."""
    from harness.scenario import json_schema

    say_json(json_schema())
