"""The admission plugin ServiceAccount: a new pod gets an account, its token and its image pull secrets.

What it makes of a spec is kept on that spec, so the pods of one template go on sharing a single one.
"""

from __future__ import annotations

from collections.abc import Iterator

from harness.api.admission.common import refusal
from harness.api.write import Write
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, derived, dig, freeze
from harness.model.objects import Object
from harness.model.service_accounts import DEFAULT_ACCOUNT_NAME, TOKEN_FOLDER, TOKEN_VOLUME, TOKEN_VOLUME_PREFIX

_MIRROR = "kubernetes.io/config.mirror"
_ENFORCES_SECRETS = "kubernetes.io/enforce-mountable-secrets"
_TRUE = ("1", "t", "T", "true", "True", "TRUE")
_ONLY_THE_TOKEN = FrozenList([TOKEN_VOLUME])
_TOKEN_MOUNTS = freeze([{"name": TOKEN_VOLUME["name"], "readOnly": True, "mountPath": TOKEN_FOLDER}])
_BARE_ACCOUNT = FrozenDict(metadata=EMPTY)
_NOUNS = {"initContainers": "init container", "containers": "container", "ephemeralContainers": "ephemeral container"}


def equip(write: Write) -> Object | None:
    """Name the account, and mount its token. A mirror pod is left as its node reported it."""
    pod = write.new
    if _MIRROR in pod["metadata"].get("annotations", EMPTY):
        check(write, is_mutating=True)
        return None
    spec = pod["spec"]
    account = _account(write, spec.get("serviceAccountName", DEFAULT_ACCOUNT_NAME), is_mutating=True)
    mounts_token = spec.get("automountServiceAccountToken", account.get("automountServiceAccountToken", True))
    spec = _with_token(spec) if mounts_token else _with_account(spec)
    if "imagePullSecrets" in account and "imagePullSecrets" not in spec:
        spec = FrozenDict(spec, imagePullSecrets=account["imagePullSecrets"])
    if "annotations" in account["metadata"] and (problem := next(_unlisted_secrets(spec, account), None)):
        raise refusal(write, problem, is_mutating=True)
    return Object(pod, spec=spec)


def check(write: Write, *, is_mutating: bool = False) -> None:
    """A webhook may have changed the pod since `equip`."""
    metadata, spec = write.new["metadata"], write.new["spec"]
    if _MIRROR in metadata.get("annotations", EMPTY):
        problems = _mirror_problems(spec)
    elif "serviceAccountName" not in spec:
        raise refusal(write, f"no service account specified for pod {write.new.namespace}/{write.new.name}")
    elif "annotations" in (account := _account(write, spec["serviceAccountName"]))["metadata"]:
        problems = _unlisted_secrets(spec, account)
    else:
        return
    if problem := next(problems, None):
        raise refusal(write, problem, is_mutating=is_mutating)


def check_ephemeral_containers(write: Write) -> None:
    spec = write.new["spec"]
    if "serviceAccountName" in spec and "ephemeralContainers" in spec:
        added = {"ephemeralContainers": spec["ephemeralContainers"]}
        if problem := next(_unlisted_secrets(added, _account(write, spec["serviceAccountName"])), None):
            raise refusal(write, problem)


def _account(write: Write, name: str, *, is_mutating: bool = False) -> Json:
    """`default` always counts as existing, since a real cluster makes it within a moment."""
    namespace = write.new["metadata"]["namespace"]
    account = write.objects("serviceaccounts").get((namespace, name))
    if account is not None:
        return account
    if name == DEFAULT_ACCOUNT_NAME:
        return _BARE_ACCOUNT
    why = f'error looking up service account {namespace}/{name}: serviceaccount "{name}" not found'
    raise refusal(write, why, is_mutating=is_mutating)


@derived
def _with_account(spec: FrozenDict) -> FrozenDict:
    name = spec.get("serviceAccountName", DEFAULT_ACCOUNT_NAME)
    return FrozenDict(spec, serviceAccountName=name, serviceAccount=name)


@derived
def _with_token(spec: FrozenDict) -> FrozenDict:
    """A spec that was copied from another pod has the volume already, and new containers mount that one."""
    names = [volume["name"] for volume in spec.get("volumes", ())]
    present = next((name for name in names if name.startswith(TOKEN_VOLUME_PREFIX)), None)
    name = spec.get("serviceAccountName", DEFAULT_ACCOUNT_NAME)
    changes: dict[str, object] = {"serviceAccountName": name, "serviceAccount": name}
    for key in ("initContainers", "containers"):
        if key not in spec:
            continue
        if present is None:
            containers = _mounting_token(spec[key])
        else:
            containers = _mounting(spec[key], FrozenList([FrozenDict(_TOKEN_MOUNTS[0], name=present)]))
        if containers is not spec[key]:
            changes[key] = containers
            if present is None:
                changes["volumes"] = _and_token(spec["volumes"]) if names else _ONLY_THE_TOKEN
    return FrozenDict(spec, **changes)


@derived
def _and_token(volumes: FrozenList) -> FrozenList:
    return FrozenList([*volumes, TOKEN_VOLUME])


@derived
def _mounting_token(containers: FrozenList) -> FrozenList:
    return _mounting(containers, _TOKEN_MOUNTS)


def _mounting(containers: FrozenList, token_mounts: FrozenList) -> FrozenList:
    """A container that has something of its own in the token's folder keeps that."""
    result = []
    for container in containers:
        mounts = container.get("volumeMounts")
        if mounts is None:
            result.append(FrozenDict(container, volumeMounts=token_mounts))
        elif any(mount["mountPath"] == TOKEN_FOLDER for mount in mounts):
            result.append(container)
        else:
            result.append(FrozenDict(container, volumeMounts=FrozenList([*mounts, *token_mounts])))
    return containers if result == containers else FrozenList(result)


def _mirror_problems(spec: Json) -> Iterator[str]:
    volumes = spec.get("volumes", ())
    sources = [source for volume in volumes for source in dig(volume, ("projected", "sources")) or ()]
    drivers = [source for volume in volumes for source in volume.values() if isinstance(source, dict)]
    if "serviceAccountName" in spec:
        yield "a mirror pod may not reference service accounts"
    if (
        "imagePullSecrets" in spec
        or any(_secrets_in_environment(spec))
        or any("secret" in source for source in sources)
        or any(not driver.keys().isdisjoint(("secretName", "secretRef", "nodePublishSecretRef")) for driver in drivers)
    ):
        yield "a mirror pod may not reference secrets"
    if any("serviceAccountToken" in source for source in sources):
        yield "a mirror pod may not use ServiceAccountToken volume projections"


def _unlisted_secrets(spec: Json, account: Json) -> Iterator[str]:
    """An account may insist that its pods use only the secrets that it lists."""
    if account["metadata"].get("annotations", EMPTY).get(_ENFORCES_SECRETS) not in _TRUE:
        return
    because = f"is not allowed because service account {account['metadata']['name']} does not reference that"
    listed = [secret.get("name", "") for secret in account.get("secrets", ())]
    volumes = [volume["secret"] for volume in spec.get("volumes", ()) if "secret" in volume]
    uses = [("volume with", source.get("secretName", "")) for source in volumes]
    for use, name in (*uses, *_secrets_in_environment(spec)):
        if name not in listed:
            yield f'{use} secret.secretName="{name}" {because} secret'
    for index, secret in enumerate(spec.get("imagePullSecrets", ())):
        if secret not in account.get("imagePullSecrets", ()):
            yield f'imagePullSecrets[{index}].name="{secret.get("name", "")}" {because} imagePullSecret'


def _secrets_in_environment(spec: Json) -> Iterator[tuple[str, str]]:
    """Each use in the words of a refusal, and the secret's name."""
    for key, noun in _NOUNS.items():
        for container in spec.get(key, ()):
            subject = f"{noun} {container['name']} with"
            for variable in container.get("env", ()):
                if (reference := dig(variable, ("valueFrom", "secretKeyRef"))) is not None:
                    yield f"{subject} envVar {variable['name']} referencing", reference.get("name", "")
            for source in container.get("envFrom", ()):
                if "secretRef" in source:
                    yield f"{subject} envFrom referencing", source["secretRef"].get("name", "")
