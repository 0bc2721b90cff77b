"""What a pod reads from other objects: the files of its volumes, and the sources of its environment."""

from __future__ import annotations

import json
import math
from base64 import b64decode
from collections.abc import Iterator, Mapping, Sequence

from harness.agent.runtime.interface import SourceReader
from harness.agent.soil.allocation import Blob
from harness.model.attachments import CsiVolume, attachable
from harness.model.frozen import EMPTY, Json, dig
from harness.model.objects import Object
from harness.model.quantity import parse_quantity
from harness.model.service_accounts import without_token
from harness.model.storage import claim_name

_File = tuple[str, str, int | None]
"""A path within a volume, the text, and the mode if it is not the volume's default."""

_ROOT_CA = "kube-root-ca.crt"
_MISSING_KEY = {
    "ConfigMap": "configmap references non-existent config key",
    "Secret": "references non-existent secret key",
}


class MountError(Exception):
    """A volume's source is missing."""


def used_volumes(spec: Json) -> Sequence[Json]:
    """The volumes that some container mounts, but for the token's. A kubelet skips the others."""
    own = without_token(spec.get("volumes") or ())
    if not own:
        return ()
    containers = [*spec["containers"], *(spec.get("initContainers") or ()), *(spec.get("ephemeralContainers") or ())]
    used = {use["name"] for it in containers for key in ("volumeMounts", "volumeDevices") for use in it.get(key) or ()}
    return [volume for volume in own if volume["name"] in used]


def csi_volume(pod: Object, volume: Json, read: SourceReader, read_cluster_wide: SourceReader) -> CsiVolume | None:
    """What must be attached to the node for one of the pod's volumes, if anything."""
    name = claim_name(pod, volume)
    bound_to = dig(read("PersistentVolumeClaim", name), ("spec", "volumeName")) if name else None
    return attachable(read_cluster_wide("PersistentVolume", bound_to), read_cluster_wide) if bound_to else None


def volume_blobs(pod: Object, volume: Json, node: Object, read: SourceReader) -> list[Blob]:
    """The files of one volume. Raises `MountError`."""
    if claim := volume.get("persistentVolumeClaim"):
        if read("PersistentVolumeClaim", claim["claimName"]) is None:
            raise MountError(f'persistentvolumeclaim "{claim["claimName"]}" not found')
        return []
    settings = next((volume[key] for key in ("projected", "configMap", "secret", "downwardAPI") if key in volume), None)
    if settings is None:
        return []
    folder = volume_folder(pod, volume["name"])
    sources = (settings.get("sources") or ()) if "projected" in volume else [volume]
    files = {path: (text, mode) for source in sources for path, text, mode in _files(pod, source, node, read)}
    default_mode = settings.get("defaultMode", 0o644)
    return [
        Blob(f"{folder}/{path}", text, default_mode if mode is None else mode) for path, (text, mode) in files.items()
    ]


def volume_folder(pod: Object, volume: str) -> str:
    """Where a volume's files are on the node."""
    return f"/var/lib/kubelet/pods/{pod.namespace}_{pod.name}/volumes/{volume}"


def environment_problem(container: Json, read: SourceReader) -> str | None:
    """Why a container's variables can't be filled in."""
    for source in container.get("envFrom") or ():
        for kind, field in (("ConfigMap", "configMapRef"), ("Secret", "secretRef")):
            if (ref := source.get(field)) and not ref.get("optional") and read(kind, ref.get("name", "")) is None:
                return f'{kind.lower()} "{ref.get("name", "")}" not found'
    for variable in container.get("env") or ():
        for kind, field in (("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef")):
            ref = (variable.get("valueFrom") or EMPTY).get(field)
            if ref and not ref.get("optional") and (problem := _key_problem(kind, ref, read)):
                return problem
    return None


def _key_problem(kind: str, ref: Json, read: SourceReader) -> str | None:
    found = read(kind, ref.get("name", ""))
    if found is None:
        return f'{kind.lower()} "{ref.get("name", "")}" not found'
    if ref["key"] not in (found.get("data") or EMPTY):
        return f"couldn't find key {ref['key']} in {kind} {found.namespace}/{found.name}"
    return None


def _files(pod: Object, source: Json, node: Object, read: SourceReader) -> Iterator[_File]:
    if (settings := source.get("configMap")) is not None:
        yield from _keys_as_files("ConfigMap", settings.get("name", ""), settings, read)
    elif (settings := source.get("secret")) is not None:
        yield from _keys_as_files("Secret", settings.get("secretName") or settings.get("name", ""), settings, read)
    elif (settings := source.get("downwardAPI")) is not None:
        for item in settings.get("items") or ():
            field = item.get("fieldRef")
            if field:
                text = field_value(pod, field["fieldPath"])
            else:
                text = resource_value(pod, item["resourceFieldRef"], node)
            yield item["path"], text, item.get("mode")
    elif (settings := source.get("serviceAccountToken")) is not None:
        yield settings["path"], f"not-a-token.{pod.uid}", None


def _keys_as_files(kind: str, name: str, settings: Json, read: SourceReader) -> Iterator[_File]:
    found = read(kind, name)
    if found is None and (kind, name) == ("ConfigMap", _ROOT_CA):
        data: Mapping[str, str] = {"ca.crt": ""}  # A real cluster publishes this one in every namespace.
    elif found is None and not settings.get("optional"):
        raise MountError(f'{kind.lower()} "{name}" not found')
    else:
        data = data_of(found) if found else {}
    for item in settings.get("items") or [{"key": key, "path": key} for key in data]:
        if item["key"] in data:
            yield item["path"], data[item["key"]], item.get("mode")
        elif not settings.get("optional"):
            raise MountError(f"{_MISSING_KEY[kind]}: {item['key']}")


def data_of(source: Object) -> dict[str, str]:
    """The keys of a ConfigMap or a Secret, with their values as text."""
    is_secret = source.kind == "Secret"
    plain = None if is_secret else source.get("data")
    encoded = source.get("data" if is_secret else "binaryData")
    return dict(plain or EMPTY) | {key: _decode(value) for key, value in (encoded or EMPTY).items()}


def _decode(encoded: str) -> str:
    try:
        return b64decode(encoded).decode(errors="surrogateescape")
    except ValueError:  # Only a loaded object can be this wrong, as in a dump whose secrets were masked.
        return encoded


def field_value(pod: Object, path: str) -> str:
    field, _, key = path.removeprefix("metadata.").partition("['")
    if field not in ("labels", "annotations"):
        return str(pod["metadata"].get(field, ""))
    value = pod["metadata"].get(field) or EMPTY
    if key:
        return str(value.get(key.removesuffix("']"), ""))
    return "\n".join(f"{name}={json.dumps(value[name], ensure_ascii=False)}" for name in sorted(value))


def resource_value(pod: Object, ref: Json, node: Object) -> str:
    section, _, name = ref["resource"].partition(".")
    containers = [*pod["spec"]["containers"], *(pod["spec"].get("initContainers") or ())]
    container = next((it for it in containers if it["name"] == ref.get("containerName")), EMPTY)
    amount = ((container.get("resources") or EMPTY).get(section) or EMPTY).get(name)
    if amount is None and section == "limits":
        amount = ((node.get("status") or EMPTY).get("allocatable") or EMPTY).get(name)
    return str(math.ceil(parse_quantity(amount or 0) / (parse_quantity(ref.get("divisor") or 1) or 1)))
