"""Placeholders for the ConfigMaps and Secrets that a dump left out, but that its pods evidently had.

Only node agents see them, so that new pods start. They are not stored: the real object can still be created, with any
type and keys, and from then on there is no placeholder.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from harness.api.client import Api, server_of
from harness.model.objects import Object, as_object
from harness.model.pods import phase
from harness.model.references import required_references

Address = tuple[str, str, str]
"""A kind, a namespace and a name."""


def note_left_out(api: Api, loaded: Iterable[Object]) -> None:
    """Make a placeholder for each missing object that one of the loaded pods has started with."""
    started = (obj for obj in loaded if obj.kind == "Pod" and phase(obj) in ("Running", "Succeeded"))
    missing: dict[Address, list[str]] = {}
    for pod in started:
        for kind, name, keys in required_references(pod["spec"]):
            if api.find(kind, name, pod.namespace) is None:
                missing.setdefault((kind, pod.namespace, name), []).extend(keys)
    add_placeholders(api, missing)


def add_placeholders(api: Api, keys: Mapping[Address, list[str]]) -> None:
    """Make one with these keys for each address, or add the keys to the one that there is."""
    known = server_of(api).placeholders

    def forget(old: Object | None, new: Object | None) -> None:
        if new is not None:
            known.pop((new.kind, new.namespace, new.name), None)

    if keys and not known:
        api.informer("configmaps").watch(forget, replay=False)
        api.informer("secrets").watch(forget, replay=False)
    for address, names in keys.items():
        known[address] = sorted({*known.get(address, ()), *names})


def placeholder(api: Api, kind: str, name: str, namespace: str) -> Object | None:
    """The object with an empty value under each key that pods ask for, if it was left out of a dump."""
    keys = server_of(api).placeholders.get((kind, namespace, name))
    if keys is None:
        return None
    metadata = {"name": name, "namespace": namespace}
    return as_object({"apiVersion": "v1", "kind": kind, "metadata": metadata, "data": dict.fromkeys(keys, "")})
