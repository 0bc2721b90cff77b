"""Matching selectors with labelled objects, in both directions and without a scan; adopting and releasing."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable

from harness.api import Api, Indexer
from harness.api.indexers import by_owner
from harness.api.kinds import Kind
from harness.model.frozen import EMPTY, Json
from harness.model.objects import Object, controller_of, controller_reference, is_terminating
from harness.model.selector_index import label_keys, selector_keys
from harness.model.selectors import NOTHING, Selector, equality_selector, label_selector


def selector_of(obj: Object) -> Selector:
    selector = (obj.get("spec") or EMPTY).get("selector")
    if obj["apiVersion"] == "v1":  # Services and ReplicationControllers have a plain map.
        return equality_selector(selector) if selector else NOTHING
    return label_selector(selector)


def by_selector(obj: Object) -> Collection[Hashable]:
    """An indexer that files an object so that it is found by the `label_keys` of whatever it selects."""
    return selector_keys(obj.namespace, selector_of(obj))


def orphans_by_label(obj: Object) -> Collection[Hashable]:
    return () if controller_of(obj) else label_keys(obj)


def selecting(api: Api, kind: str, obj: Object) -> list[Object]:
    """The objects of a kind whose selector matches `obj`."""
    index = api.index(kind, by_selector)
    labels = obj.labels
    return [other for value in label_keys(obj) for other in index[value] if selector_of(other).matches(labels)]


def selected(api: Api, kind: str, owner: Object, indexer: Indexer = label_keys) -> list[Object]:
    """The objects of a kind that the owner's selector matches."""
    index = api.index(kind, indexer)
    selector = selector_of(owner)
    return [obj for value in by_selector(owner) for obj in index[value] if selector.matches(obj.labels)]


def is_controlled_by(obj: Json, owner: Object) -> bool:
    reference = controller_of(obj)
    return reference is not None and reference["uid"] == owner.uid


def controlled(api: Api, kind: str, owner: Object) -> list[Object]:
    owned = api.index(kind, by_owner)[owner.uid]
    return [obj for obj in owned if is_controlled_by(obj, owner) and obj.namespace == owner.namespace]


def candidates(api: Api, kind: str, owner: Object) -> list[Object]:
    """What the owner controls, and the orphans that it might adopt."""
    return [*controlled(api, kind, owner), *selected(api, kind, owner, orphans_by_label)]


def claim(api: Api, owner: Object, obj: Object, *, matches: bool) -> Object | None:
    """The object if it is the owner's, after adopting an orphan that matches or releasing one that no longer does."""
    reference = controller_of(obj)
    if reference is None:
        if not matches or is_terminating(owner) or is_terminating(obj):
            return None
        return set_owners(api, obj, [*other_owners(obj, owner.uid), controller_reference(owner)])
    if reference["uid"] != owner.uid:
        return None
    if not matches and not is_terminating(owner):
        set_owners(api, obj, other_owners(obj, owner.uid))
    return obj if matches else None


def claim_all(api: Api, kind: str, owner: Object) -> list[Object]:
    selector = selector_of(owner)
    claimed = [claim(api, owner, obj, matches=selector.matches(obj.labels)) for obj in candidates(api, kind, owner)]
    return [obj for obj in claimed if obj is not None]


def owners_of(obj: Json) -> list[Json]:
    return obj["metadata"].get("ownerReferences") or []


def other_owners(obj: Object, uid: str) -> list[Json]:
    return [reference for reference in owners_of(obj) if reference["uid"] != uid]


def set_owners(api: Api, obj: Object, references: Iterable[Json]) -> Object:
    return api.patch(obj, {"metadata": {"ownerReferences": list(references) or None}})


def kind_of_owner(api: Api, reference: Json) -> Kind | None:
    """`None` if the cluster serves no such kind."""
    group = reference.get("apiVersion", "").rpartition("/")[0]
    kind = api.kinds.find(reference["kind"])
    if kind is None or kind.group != group:
        kind = api.kinds.find(f"{reference['kind']}.{group}")
    return kind


def find_owner(api: Api, reference: Json, namespace: str) -> Object | None:
    """What an owner reference names. Another object of the same name is not the owner."""
    kind = kind_of_owner(api, reference)
    if kind is None or (kind.namespaced and not namespace):
        return None
    owner = api.find(kind, reference["name"], namespace)
    return owner if owner and owner.uid == reference["uid"] else None
