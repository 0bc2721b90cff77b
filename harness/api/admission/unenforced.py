"""Warns of what is accepted but has no effect, where a real cluster would answer later requests differently."""

from __future__ import annotations

from harness.api.newer_fields import warn_of_newer_fields
from harness.api.write import Write


def api_service(write: Write) -> None:
    if "service" in write.new["spec"] and not write.dry_run:
        limit = "requests for its group are not passed on to its service"
        write.runtime.warn_once("aggregated APIs", f'APIService "{write.new.name}" is stored, but {limit}')


def newer_fields(write: Write) -> None:
    if write.call.options.warnings is not None:  # Components listen to none, and write only what was stored.
        name = write.new.name or write.new["metadata"].get("generateName", "")
        warn_of_newer_fields(write.runtime, write.kind, name, write.call.body)
