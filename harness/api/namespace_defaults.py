"""What every namespace holds: the `default` ServiceAccount and the ConfigMap `kube-root-ca.crt`."""

from __future__ import annotations

from harness.model.objects import as_object

DEFAULT_ACCOUNT = as_object({"kind": "ServiceAccount", "apiVersion": "v1", "metadata": {"name": "default"}})
ROOT_CA = as_object(
    {
        "kind": "ConfigMap",
        "apiVersion": "v1",
        "metadata": {
            "name": "kube-root-ca.crt",
            "annotations": {"kubernetes.io/description": "Stands in for the CA bundle of the API server."},
        },
        "data": {"ca.crt": "-----BEGIN CERTIFICATE-----\na3ViZS1oYXJuZXNz\n-----END CERTIFICATE-----\n"},
    }
)
