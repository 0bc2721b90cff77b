"""Warns of what is stored but not enforced, where a real cluster would answer later requests differently."""

from harness.api.write import Write


def api_service(write: Write) -> None:
    if "service" in write.new["spec"] and not write.dry_run:
        limit = "requests for its group are not passed on to its service"
        write.runtime.warn_once("aggregated APIs", f'APIService "{write.new.name}" is stored, but {limit}')
