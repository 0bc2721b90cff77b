"""Warns of what is stored but not enforced, where a real cluster would refuse or change later writes."""

from harness.api.write import Write


def _warn(write: Write, topic: str, limit: str) -> None:
    if not write.dry_run:
        write.runtime.warn_once(topic, f'{write.new.kind} "{write.new.name}" is stored, but {limit}')


def webhooks(write: Write) -> None:
    if "webhooks" in write.new:
        _warn(write, "admission webhooks", "admission webhooks are not called")


def api_service(write: Write) -> None:
    if "service" in write.new["spec"]:
        _warn(write, "aggregated APIs", "requests for its group are not passed on to its service")


def definition(write: Write) -> None:
    spec = write.new["spec"]
    if spec["conversion"]["strategy"] == "Webhook" and len(spec["versions"]) > 1:
        _warn(write, "conversion webhooks", "its conversion webhook is not called: versions differ only in apiVersion")
