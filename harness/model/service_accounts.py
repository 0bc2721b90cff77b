"""The volume through which a pod gets its service account's token.

Nearly every pod has it, so all share one copy, and what looks at a pod's volumes can pass over it. For the same reason
its name always ends alike, where Kubernetes draws the last five characters for each pod.
"""

from __future__ import annotations

from collections.abc import Sequence

from harness.model.frozen import FrozenList, Json, derived, freeze

DEFAULT_ACCOUNT_NAME = "default"
TOKEN_VOLUME_PREFIX = "kube-api-access-"
TOKEN_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount"
_NAMESPACE_FILE = {"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}
TOKEN_VOLUME: Json = freeze(
    {
        "name": f"{TOKEN_VOLUME_PREFIX}x7k2p",
        "projected": {
            "sources": [
                {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
                {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
                {"downwardAPI": {"items": [_NAMESPACE_FILE]}},
            ],
            "defaultMode": 0o644,
        },
    }
)


def is_token_volume(volume: Json) -> bool:
    """Whether admission has added it, here or in the cluster that a dump is from."""
    name: str = volume.get("name", "")
    return name.startswith(TOKEN_VOLUME_PREFIX) and volume.get("projected") == TOKEN_VOLUME["projected"]


@derived
def without_token(volumes: Sequence[Json]) -> Sequence[Json]:
    """Of a pod's volumes, those that its author wrote."""
    return FrozenList(volume for volume in volumes if not is_token_volume(volume))
