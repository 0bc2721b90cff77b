"""`python -m harness` is the `kube-harness` command."""

from __future__ import annotations

from harness.cli.main import main

main(prog_name="kube-harness")
