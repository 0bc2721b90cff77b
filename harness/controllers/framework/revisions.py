"""`History`: the ControllerRevisions of a StatefulSet or a DaemonSet, one for each template that it has had."""

from __future__ import annotations

from collections.abc import Collection

from harness.api import Api
from harness.controllers.framework.fields import by_age, omit_empty, status_of
from harness.controllers.framework.selection import claim_all
from harness.controllers.framework.templates import content_of, template_hash
from harness.controllers.framework.workload import template_labels
from harness.model.frozen import EMPTY, Json, derived, dig, replace
from harness.model.objects import Object, controller_reference

_KIND = "ControllerRevision"
_LONGEST_PREFIX = 223


@derived
def template_in(revision: Object) -> Json:
    """A revision's pod template. It is held as a patch, which `kubectl rollout undo` sends as it is."""
    return replace(dig(revision, ("data", "spec", "template")) or EMPTY, **{"$patch": None})


class History:
    """One owner's revisions during one reconcile, lowest number first. Making it adopts and releases them."""

    def __init__(self, api: Api, owner: Object, hash_label: str) -> None:
        self._api = api
        self._owner = owner
        self._hash_label = hash_label
        self.revisions = sorted(claim_all(api, _KIND, owner), key=lambda each: (each.get("revision", 0), by_age(each)))
        self.collisions: int = status_of(owner).get("collisionCount", 0)

    def named(self, name: str | None) -> Object | None:
        return next((each for each in self.revisions if each.name == name), None)

    def hash_of(self, revision: Object) -> str:
        return str(revision.labels.get(self._hash_label) or revision.name.rpartition("-")[2])

    def find(self, template: Json) -> Object | None:
        content = content_of(template)
        return next((each for each in reversed(self.revisions) if content_of(template_in(each)) == content), None)

    def latest(self) -> Object:
        """The revision of the owner's template, which gets the highest number. It is made if there is none."""
        template = self._owner["spec"]["template"]
        found = self.find(template)
        if found is None:
            while not self.is_free(digest := template_hash(template, self.collisions)):
                self.collisions += 1
            return self.add(template, digest)
        if found is not self.revisions[-1]:
            renumbered = self._api.update(replace(found, revision=self._next_number()))
            self.revisions = [*(each for each in self.revisions if each is not found), renumbered]
        return self.revisions[-1]

    def is_free(self, digest: str) -> bool:
        return self._api.find(_KIND, self._name(digest), self._owner.namespace) is None

    def add(self, template: Json, digest: str) -> Object:
        owner = self._owner
        metadata = omit_empty(
            name=self._name(digest),
            namespace=owner.namespace,
            labels={**template_labels(owner), self._hash_label: digest},
            annotations=owner.annotations,
            ownerReferences=[controller_reference(owner)],
        )
        content = {"data": {"spec": {"template": {**template, "$patch": "replace"}}}, "revision": self._next_number()}
        self.revisions.append(
            self._api.create({"apiVersion": "apps/v1", "kind": _KIND, "metadata": metadata, **content})
        )
        return self.revisions[-1]

    def prune(self, in_use: Collection[object]) -> None:
        """Delete the oldest beyond the owner's limit, but none whose name or hash is in use."""
        unused = [each for each in self.revisions if each.name not in in_use and self.hash_of(each) not in in_use]
        for revision in unused[: max(len(unused) - self._owner["spec"].get("revisionHistoryLimit", 10), 0)]:
            self._api.delete(revision)

    def _name(self, digest: str) -> str:
        return f"{self._owner.name[:_LONGEST_PREFIX]}-{digest}"

    def _next_number(self) -> int:
        return int(self.revisions[-1].get("revision", 0)) + 1 if self.revisions else 1
