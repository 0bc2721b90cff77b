"""Random pods as the ServiceAccount plugin changes or refuses them."""

import copy

from tests.conformance.admission.requests import namespace, obj, plain_pod, request


def service_account(name, rng):
    account = obj(
        "v1",
        "ServiceAccount",
        "worker",
        **rng.choice([{}, {"automountServiceAccountToken": False}]),
        **rng.choice([{}, {"imagePullSecrets": [{"name": "registry"}]}]),
    )
    probes = []
    for _ in range(3):
        spec = plain_pod()
        for choices in (
            [
                {},
                {"serviceAccountName": "worker"},
                {"serviceAccountName": "worker"},
                {"serviceAccountName": "missing"},
                {"serviceAccount": "worker"},
            ],
            [{}, {}, {"automountServiceAccountToken": True}, {"automountServiceAccountToken": False}],
            [{}, {}, {"imagePullSecrets": [{"name": "own"}]}],
            [{}, {"initContainers": [{"name": "setup", "image": "a"}]}],
        ):
            spec.update(copy.deepcopy(rng.choice(choices)))
        if rng.random() < 0.15:
            spec["volumes"] = [{"name": "own", "emptyDir": {}}]
            spec["containers"][0]["volumeMounts"] = [
                {"name": "own", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
            ]
        keep = [
            f"spec.{each}"
            for each in (
                "serviceAccountName",
                "serviceAccount",
                "imagePullSecrets",
                "volumes",
                "containers",
                "initContainers",
            )
        ]
        probes.append(
            request("POST", f"/api/v1/namespaces/{name}/pods?dryRun=All", obj("v1", "Pod", "web", spec=spec), keep=keep)
        )
    return {
        "setup": [namespace(name), request("POST", f"/api/v1/namespaces/{name}/serviceaccounts", account)],
        "probes": probes,
    }
