"""The roles and bindings that every cluster has. `tests/real/draw_roles.py` draws `roles.json` from a real server.

They enter a table when it is first asked for, as if they had always been there: that is no write, takes no version and
draws no uid. A test that never looks at roles does not even read the file, and looking changes nothing else.
"""

from __future__ import annotations

import json
from functools import cache, partial
from hashlib import blake2b
from pathlib import Path

from harness.api.defaults.cluster import RBAC_GROUP
from harness.api.store import Store, Table
from harness.api.uids import format_uid
from harness.model.objects import Object, as_object, full_name, key_of, with_metadata

ROLES = f"roles.{RBAC_GROUP}"
ROLE_BINDINGS = f"rolebindings.{RBAC_GROUP}"
CLUSTER_ROLES = f"clusterroles.{RBAC_GROUP}"
CLUSTER_ROLE_BINDINGS = f"clusterrolebindings.{RBAC_GROUP}"
KINDS = {
    ROLES: "Role",
    ROLE_BINDINGS: "RoleBinding",
    CLUSTER_ROLES: "ClusterRole",
    CLUSTER_ROLE_BINDINGS: "ClusterRoleBinding",
}
_VERSION = "1"


def provide(store: Store, timestamp: str) -> None:
    for resource, kind in KINDS.items():
        store.on_first_use[resource] = partial(_fill, kind, timestamp)


def is_built_in(obj: Object) -> bool:
    return obj.labels.get("kubernetes.io/bootstrapping") == "rbac-defaults"


def is_untouched(obj: Object) -> bool:
    """Whether it is one that this module provided, and at most aggregation has changed."""
    if not is_built_in(obj) or obj.uid != _uid(obj):
        return False
    return obj["metadata"]["resourceVersion"] == _VERSION or "aggregationRule" in obj


def _fill(kind: str, timestamp: str, table: Table) -> None:
    for obj in _objects()[kind]:
        table.set(key_of(obj), with_metadata(obj, creationTimestamp=timestamp))


@cache
def _objects() -> dict[str, list[Object]]:
    drawn = json.loads(Path(__file__).with_name("roles.json").read_bytes())
    return {kind: [_stored(kind, row) for row in rows] for kind, rows in drawn.items()}


def _stored(kind: str, row: dict[str, object]) -> Object:
    obj = as_object({"kind": kind, "apiVersion": f"{RBAC_GROUP}/v1", **row})
    return with_metadata(obj, uid=_uid(obj), resourceVersion=_VERSION)


def _uid(obj: Object) -> str:
    return format_uid(blake2b(f"{obj.kind}/{full_name(obj)}".encode(), digest_size=16).hexdigest())
