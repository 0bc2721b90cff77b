"""Reads allocations back from a node's files, so that a restarted agent knows what runs there."""

from __future__ import annotations

import json
from typing import Any

from harness.agent.soil.allocation import DEFAULT_PATHS, Allocation, Blob, Claim, Header, SystemPaths, UnitFile
from harness.agent.soil.files import FakeFiles
from harness.agent.soil.manifest import Provider, Resource


def recover(files: FakeFiles, paths: SystemPaths = DEFAULT_PATHS) -> list[Allocation]:
    """One allocation for each `pod-*` unit. A unit whose comment lines can't be read is not the agent's."""
    prefixes = tuple(f"{folder}/pod-" for folder in paths)
    found = {}
    for path in files:
        if path.startswith(prefixes):
            try:
                allocation = _read_pod_unit(path, files)
            except (ValueError, KeyError, TypeError, AttributeError):
                continue
            found[allocation.name] = allocation
    return [found[name] for name in sorted(found)]


def _read_pod_unit(path: str, files: FakeFiles) -> Allocation:
    source = files[path]
    comments: dict[str, list[Any]] = {"POD": [], "UNIT": [], "BLOB": [], "PROVIDER": [], "RESOURCE": []}
    for line in source.split("\n"):
        if line.startswith("### "):
            tag, _, fields = line[4:].partition(" ")
            comments.setdefault(tag, []).append(json.loads(fields))
    (pod,) = comments["POD"]
    header = Header(str(pod["Name"]), str(pod["Namespace"]), int(pod.get("PodMark", 0)), int(pod.get("AgentMark", 0)))
    allocation = Allocation(
        header.name,
        header.namespace,
        [_unit(fields, files) for fields in comments["UNIT"]],
        [_blob(fields, files) for fields in comments["BLOB"]],
        providers=[
            Provider(it.get("Kind", ""), it.get("Name", ""), it.get("Config", {})) for it in comments["PROVIDER"]
        ],
        claims=[Claim(_request(fields["Request"]), dict(fields.get("Values", {}))) for fields in comments["RESOURCE"]],
        recovered=header,
    )
    allocation.pod_unit = UnitFile(path, source, permanent=True)
    return allocation


def _unit(fields: dict[str, Any], files: FakeFiles) -> UnitFile:
    return UnitFile(
        fields["Path"],
        files.get(fields["Path"]),
        create=fields.get("Create", ""),
        update=fields.get("Update", ""),
        destroy=fields.get("Destroy", ""),
        permanent=fields.get("Permanent", False),
    )


def _blob(fields: dict[str, Any], files: FakeFiles) -> Blob:
    path = fields["Name"]
    permissions = files.mode(path) if path in files else fields.get("Permissions", 0)
    return Blob(path, files.get(path), permissions, fields.get("Leave", False))


def _request(fields: dict[str, Any]) -> Resource:
    return Resource(fields.get("Provider", ""), fields.get("Name", ""), fields.get("Config", {}))
