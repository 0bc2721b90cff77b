"""The group that holds the commands."""

import click

from harness.cli.serve import serve


@click.group(commands=[serve], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kube-harness")
def main() -> None:
    """A whole Kubernetes cluster in memory."""
