"""Matching selectors with labelled objects, in both directions and without a scan; adopting and releasing."""

from collections.abc import Collection, Hashable, Iterable

from harness.api import Api
from harness.api.indexers import by_owner
from harness.api.kinds import Kind
from harness.api.store import Indexer
from harness.model.frozen import EMPTY, Json
from harness.model.objects import Object, controller_of, controller_reference, is_terminating
from harness.model.selectors import NOTHING, Selector, equality_selector, label_selector


def selector_of(obj: Object) -> Selector:
    selector = (obj.get("spec") or EMPTY).get("selector")
    if obj["apiVersion"] == "v1":  # Services and ReplicationControllers have a plain map.
        return equality_selector(selector) if selector else NOTHING
    return label_selector(selector)


def by_selector(obj: Object) -> Collection[Hashable]:
    """Under one label that everything it selects must have, or else under its namespace."""
    # Of labels such as "app.kubernetes.io/component" and ".../name", or "app" and "pod-template-hash", the last
    # tends to tell most.
    for requirement in reversed(selector_of(obj).requirements):
        if requirement.operator == "In":
            return [(obj.namespace, requirement.key, value) for value in requirement.values]
    return [obj.namespace]


def by_label(obj: Object) -> list[Hashable]:
    """Under every value for which `by_selector` may have filed a selector that matches."""
    namespace = obj.namespace
    return [namespace, *[(namespace, key, value) for key, value in obj.labels.items()]]


def orphans_by_label(obj: Object) -> Collection[Hashable]:
    return () if controller_of(obj) else by_label(obj)


def selecting(api: Api, kind: str, obj: Object) -> list[Object]:
    """The objects of a kind whose selector matches `obj`."""
    index, labels = api.index(kind, by_selector), obj.labels
    return [other for value in by_label(obj) for other in index[value] if selector_of(other).matches(labels)]


def selected(api: Api, kind: str, owner: Object, indexer: Indexer = by_label) -> list[Object]:
    """The objects of a kind that the owner's selector matches."""
    index, selector = api.index(kind, indexer), selector_of(owner)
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
    kind = api.server.kinds.find(reference["kind"])
    if kind is None or kind.group != group:
        kind = api.server.kinds.find(f"{reference['kind']}.{group}")
    return kind


def find_owner(api: Api, reference: Json, namespace: str) -> Object | None:
    """What an owner reference names. Another object of the same name is not the owner."""
    kind = kind_of_owner(api, reference)
    owner = kind and api.server.find(kind, (namespace, reference["name"]))
    return owner if owner and owner.uid == reference["uid"] else None
