"""`kube-harness explain`."""

import dataclasses
from pathlib import Path

import click

from harness.cli.dumps import load_dump, scheduler_config_option
from harness.cli.inputs import one_stdin, refusing_bad_input, source
from harness.cli.output import output_option, progress, say, say_json


@click.command()
@click.argument("dump")
@click.argument("pod")
@click.option("-n", "--namespace", default="default", help="The pod's namespace, if POD does not say.")
@scheduler_config_option
@output_option
def explain(dump: str, pod: str, namespace: str, scheduler_config: str | None, output: str) -> None:
    """Say where a pod would go, and why not elsewhere.

    DUMP is a file or a folder of `kubectl get -A -o json` (or yaml). POD is the name of a pod in it, NAMESPACE/NAME, or
    a file with a pod or a workload. Either may be - for standard input.
    """
    one_stdin(dump, pod, scheduler_config)
    with refusing_bad_input(), progress(f"reading {dump}"):
        subject = source(pod) if pod == "-" or Path(pod).is_file() else pod
        cluster = load_dump(dump, scheduler_config, scheduler=False, controllers=False, agents=False)
        decision = cluster.explain(subject, namespace)
    if output == "text":
        say(str(decision))
        return
    answer = {field.name: getattr(decision, field.name) for field in dataclasses.fields(decision)}
    rejected = {node: {"plugin": why.plugin, "reasons": why.reasons} for node, why in decision.rejected.items()}
    say_json(answer | {"rejected": rejected})
