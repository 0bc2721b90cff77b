"""An allocation: the exact units and files of one pod on one node.

Most allocations are written once and never compared or read back, so the hashes and the pod unit's text are worked
out only when somebody asks for them.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from harness.agent.soil.constraints import interpolate
from harness.agent.soil.manifest import DEFAULT_TARGET, Manifest, Provider, Resource, mark
from harness.model.frozen import EMPTY

DEFAULT_POD_EXEC = "ExecStart=/usr/bin/sleep inf"


class SystemPaths(NamedTuple):
    """The folders of units that outlast a reboot, and of those that do not."""

    local: str = "/etc/systemd/system"
    runtime: str = "/run/systemd/system"


DEFAULT_PATHS = SystemPaths()


class Header(NamedTuple):
    """What tells allocations apart: the pod's name, and the hashes of its manifest and of its environment."""

    name: str
    namespace: str
    pod_mark: int
    agent_mark: int


class UnitFile:
    """A unit's file, with the commands that accompany its creation, update and removal."""

    __slots__ = ("_source", "create", "destroy", "name", "path", "permanent", "update")
    permissions = 0o644

    def __init__(
        self,
        path: str,
        source: str | PodUnitText | None = "",
        create: str = "start",
        update: str = "restart",
        destroy: str = "stop",
        permanent: bool = False,
    ) -> None:
        self.path = path
        self.name = path.rpartition("/")[2]
        self._source = source
        self.create = create
        self.update = update
        self.destroy = destroy
        self.permanent = permanent

    @property
    def source(self) -> str | None:
        """`None` for a recovered unit whose file is missing."""
        return self._source.render() if isinstance(self._source, PodUnitText) else self._source

    def __repr__(self) -> str:
        return f"UnitFile({self.path!r})"


class Blob(NamedTuple):
    """A plain file. `source` is `None` for a recovered blob whose file is missing."""

    path: str
    source: str | None = ""
    permissions: int = 0o644
    leave: bool = False


class Claim(NamedTuple):
    """A resource request, with the values that it was given."""

    request: Resource
    values: Mapping[str, str]


class PodUnitText:
    """The text of a pod's own unit, from which a restarted agent recovers the allocation."""

    __slots__ = ("allocation", "pod_exec", "target")

    def __init__(self, allocation: Allocation, target: str = DEFAULT_TARGET, pod_exec: str = DEFAULT_POD_EXEC) -> None:
        self.allocation = allocation
        self.target = target
        self.pod_exec = pod_exec

    def render(self) -> str:
        pod = self.allocation
        header = pod.header
        marks = {"PodMark": header.pod_mark, "AgentMark": header.agent_mark}
        lines = [_comment("SOIL", Revision="1.0"), _comment("POD", Name=pod.name, **marks, Namespace=pod.namespace)]
        for unit in pod.units:
            commands = {"Create": unit.create, "Update": unit.update, "Destroy": unit.destroy}
            lines.append(_comment("UNIT", Path=unit.path, **commands, Permanent=unit.permanent))
        lines += [
            _comment("BLOB", Name=blob.path, Permissions=blob.permissions, Leave=blob.leave) for blob in pod.blobs
        ]
        lines += [_comment("PROVIDER", Kind=it.kind, Name=it.name, Config=_sorted(it.config)) for it in pod.providers]
        for request, values in pod.claims:
            asked = _without_empty(
                {"Name": request.name, "Provider": request.provider, "Config": _sorted(request.config)}
            )
            lines.append(_comment("RESOURCE", Request=asked, Values=_sorted(values)))
        lines += ["", "[Unit]", f"Description={pod.name}", f"Before={' '.join(unit.name for unit in pod.units)}"]
        lines += ["[Service]", self.pod_exec, "[Install]", f"WantedBy={self.target}", ""]
        return "\n".join(lines)


def _comment(tag: str, /, **fields: object) -> str:
    return f"### {tag} {json.dumps(_without_empty(fields), separators=(',', ':'))}"


def _without_empty(fields: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in fields.items() if value}


def _sorted(mapping: Mapping[str, Any]) -> Any:
    return json.loads(json.dumps(mapping, sort_keys=True))


class Allocation:
    """What one pod puts on a node. `units` leaves out `pod_unit`.

    The marks in the header are the hashes of `origin` and `env`. Allocations are equal when their headers are, except
    that one which was recovered from a node must also have the same files: somebody may have changed them.
    """

    __slots__ = (
        "_env",
        "_header",
        "_origin",
        "blobs",
        "claims",
        "name",
        "namespace",
        "pod_unit",
        "providers",
        "recovered",
        "units",
    )
    pod_unit: UnitFile

    def __init__(
        self,
        name: str,
        namespace: str,
        units: Sequence[UnitFile],
        blobs: Sequence[Blob],
        *,
        providers: Sequence[Provider] = (),
        claims: Sequence[Claim] = (),
        origin: object = None,
        env: Mapping[str, str] = EMPTY,
        recovered: Header | None = None,
    ) -> None:
        self.name = name
        self.namespace = namespace
        self.units = units
        self.blobs = blobs
        self.providers = providers
        self.claims = claims
        self.recovered = recovered is not None
        self._origin = origin
        self._env = env
        self._header = recovered

    @classmethod
    def from_manifest(
        cls, manifest: Manifest, env: Mapping[str, str], paths: SystemPaths = DEFAULT_PATHS
    ) -> Allocation:
        """The manifest's units and blobs, with their names and sources interpolated."""
        names = manifest.name_variables
        folder = paths.runtime if manifest.runtime else paths.local
        scope = {**env, **names, "pod.target": manifest.target}
        blobs = [
            Blob(interpolate(blob.name, names), interpolate(blob.source, scope), blob.permissions, blob.leave)
            for blob in manifest.blobs
        ]
        scope |= {f"blob.{blob.path.strip('/').replace('/', '-')}": str(mark(blob.source)) for blob in blobs}
        units = [
            UnitFile(f"{folder}/{interpolate(name, names)}", interpolate(source, scope), create, update, destroy, keep)
            for name, source, create, update, destroy, keep in manifest.units
        ]
        claims = [
            Claim(request, _values(f"resource.{manifest.name}.{request.name}.", env)) for request in manifest.resources
        ]
        allocation = cls(
            manifest.name,
            manifest.namespace,
            units,
            blobs,
            providers=manifest.providers,
            claims=claims,
            origin=manifest,
            env=dict(env),
        )
        text = PodUnitText(allocation, manifest.target, env.get("system.pod_exec", DEFAULT_POD_EXEC))
        allocation.pod_unit = UnitFile(
            f"{folder}/pod-{manifest.namespace}-{manifest.name}.service", text, permanent=True
        )
        return allocation

    @property
    def header(self) -> Header:
        if self._header is None:
            self._header = Header(self.name, self.namespace, mark(self._origin), mark(self._env))
        return self._header

    def holdings(self) -> list[str]:
        """The unit file names and blob paths, which no other pod may have at the same time."""
        return [self.pod_unit.name, *[unit.name for unit in self.units], *[blob.path for blob in self.blobs]]

    def _contents(self) -> list[object]:
        return [*((unit.path, unit.source) for unit in (self.pod_unit, *self.units)), *self.blobs]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Allocation):
            return NotImplemented
        if self.header != other.header:
            return False
        return not (self.recovered or other.recovered) or self._contents() == other._contents()

    def __hash__(self) -> int:
        return self.header.pod_mark

    def __repr__(self) -> str:
        return f"<Allocation {self.namespace}/{self.name}>"


def _values(prefix: str, env: Mapping[str, str]) -> dict[str, str]:
    return {key: env[prefix + key] for key in ("allocated", "value", "failure") if prefix + key in env}
