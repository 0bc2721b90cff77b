"""The group that holds the commands."""

from __future__ import annotations

import click

from harness.cli.capacity import capacity
from harness.cli.explain import explain
from harness.cli.run import run, schema
from harness.cli.serve import serve
from harness.cli.what_if import what_if


@click.group(
    commands=[capacity, explain, run, schema, serve, what_if], context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="kube-harness")
def main() -> None:
    """A whole Kubernetes cluster in memory."""
