"""`cluster.load`: storing objects as given, with no admission and no validation."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import partial

from harness.api import errors
from harness.api.bodies import UnknownFields
from harness.api.call import Call
from harness.api.client import Api, server_of
from harness.api.definitions import Definitions
from harness.api.direct import essentials
from harness.api.direct.batches import all_or_nothing, write_each
from harness.api.direct.placeholders import note_left_out
from harness.api.indexers import by_owner
from harness.api.kinds import Kind, is_unserved
from harness.api.namespace_defaults import DEFAULT_ACCOUNT
from harness.api.newer_fields import warn_of_newer_fields
from harness.api.options import LoadOptions
from harness.api.pipeline import handle
from harness.api.server import ApiServer
from harness.model.frozen import Json, dig
from harness.model.manifests import Manifest
from harness.model.objects import Object, key_of, with_metadata
from harness.model.pods import TEMPLATE_PATHS
from harness.model.service_accounts import DEFAULT_ACCOUNT_NAME

_INDEX = re.compile(r"\[\d+\]")


def load(api: Api, manifests: Sequence[Manifest]) -> list[Object]:
    uids = (dig(manifest.content, ("metadata", "uid")) for manifest in manifests)
    if uid := next(filter(None, uids), None):
        server_of(api).generator.steer_clear_of(uid)
    with all_or_nothing(api):
        stored = write_each(api, _loadable(api, manifests), partial(_load_one, api), only_decodes=True)
        _note_absent_owners(server_of(api), stored)
        supply_accounts(api, stored)
    note_left_out(api, stored)
    return stored


def supply_accounts(api: Api, objects: Iterable[Json]) -> None:
    """Make the accounts that these pods and workloads name, if they are missing. Few dumps hold any."""
    server = server_of(api)
    if "ServiceAccount" in server.admission.switched_off:
        return
    accounts = server.kinds.named("ServiceAccount")
    for obj in objects:
        path = () if obj["kind"] == "Pod" else TEMPLATE_PATHS.get(server.kinds.of(obj).resource)
        spec = None if path is None else dig(obj, (*path, "spec"))
        name = (spec.get("serviceAccountName") or spec.get("serviceAccount")) if isinstance(spec, dict) else None
        if not isinstance(name, str) or name == DEFAULT_ACCOUNT_NAME:
            continue
        namespace = obj["metadata"]["namespace"]
        if server.find(accounts, (namespace, name)) is None:
            account = with_metadata(DEFAULT_ACCOUNT, name=name, namespace=namespace)
            server.put(accounts, account, uid=server.generator.uid(), creationTimestamp=api.clock.timestamp)


def _loadable(api: Api, manifests: Sequence[Manifest]) -> list[Manifest]:
    """A real cluster's dump may hold kinds without their definitions, which need not keep the rest from loading."""
    defined = {dig(manifest.content, ("spec", "names", "kind")) for manifest in manifests if _is_definition(manifest)}
    served = {(kind.group, kind.kind) for kind in api.kinds}
    loadable = []
    for manifest in manifests:
        content, name = manifest.content, manifest.content["kind"]
        group = str(content.get("apiVersion")).rpartition("/")[0]
        is_known = (group, name) in served or name in defined or name in server_of(api).definitions.on_demand
        if not is_known and (why := _why_left_out(group, content)):
            subject = f"{name}.{group}".rstrip(".")
            api.runtime.warn_once(f"unloaded {subject}", f"objects of the kind {subject} were not loaded; {why}")
        else:
            loadable.append(manifest)
    return loadable


def _why_left_out(group: str, content: Json) -> str | None:
    """`None` for what no server has written, since an unknown kind is then more likely a mistake."""
    if group == "metrics.k8s.io":
        return "give the load with usage= or demand"
    if is_unserved(group, content["kind"]):
        return "kube-harness does not serve them"
    if "." in group and all(dig(content, ("metadata", key)) for key in ("uid", "resourceVersion")):
        return "load its CustomResourceDefinition with them"
    return None


def _is_definition(manifest: Manifest) -> bool:
    content = manifest.content
    return content["kind"] == "CustomResourceDefinition" and isinstance(dig(content, ("spec", "names", "kind")), str)


def _load_one(api: Api, kind: Kind, given: Object) -> Object:
    server = server_of(api)
    obj = _read(server, kind, given)
    if kind.namespaced and ("", obj.namespace) not in server.namespaces:
        server.create_itself({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": obj.namespace}})
    key = key_of(obj)
    old = server.find(kind, key)
    # What is loaded again without an identity is still the same object.
    uid = obj.uid or (server.generator.uid() if old is None else old.uid)
    since = (old or obj)["metadata"].get("creationTimestamp", api.clock.timestamp)
    obj = with_metadata(obj, uid=uid, creationTimestamp=obj["metadata"].get("creationTimestamp", since))
    if kind.has_generation and kind.resource != "pods" and "status" not in given:
        obj = with_metadata(obj, generation=obj["metadata"].get("generation", 1))
    obj = essentials.completed(server, kind, obj, old)
    if causes := essentials.faults(kind, obj):
        raise errors.invalid(kind, obj.name, causes)
    call = Call("load", kind, key, None, api.user, LoadOptions(old), obj, api.actor, obj)
    loaded: Object = handle(server, call).value
    return loaded


def _read(server: ApiServer, kind: Kind, given: Object) -> Object:
    obj, unknown = kind.decode(given, None)
    version = obj["metadata"].get("resourceVersion", "")
    if unknown and not (version and obj.uid):
        raise UnknownFields("", unknown)
    for path in unknown:  # It was read from a server, so this is no slip of the pen but another release of Kubernetes.
        if not path.startswith("status."):  # What that release's components report, none of ours would read.
            message = f"a loaded {kind.kind} has the field {path}, which is not known here and was dropped"
            server.runtime.warn_once(f"unknown field {_INDEX.sub('', path)} of {kind.kind}", message)
    warn_of_newer_fields(server.runtime, kind, obj.name, given)
    if not obj.name:
        raise ValueError(f"a {kind.kind} has no metadata.name")
    if version and not (version.isascii() and version.isdigit()):
        raise ValueError(f'{kind.kind} "{obj.name}": metadata.resourceVersion must be a number, got "{version}"')
    if kind.resource == Definitions.RESOURCE:  # Its kinds are built from it, so it must make sense.
        obj = kind.prepare(obj, None, None) if not obj["status"].get("storedVersions") else obj
        if causes := kind.validate(obj, None, None):
            raise errors.invalid(kind, obj.name, causes)
    return obj


def _note_absent_owners(server: ApiServer, loaded: Sequence[Object]) -> None:
    uids = {obj.uid for obj in loaded}
    absent = {owner for obj in loaded for owner in by_owner(obj)} - uids
    if absent:
        for table in server.store.tables.values():
            absent.difference_update(obj.uid for obj in table.objects.values())
    server.absent_owners -= uids
    server.absent_owners |= absent
