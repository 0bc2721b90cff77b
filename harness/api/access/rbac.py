"""RBAC: which roles a user is bound to, and whether they allow a request. It reads the store, and keeps no state."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.api.access.aggregation import effective_rules
from harness.api.access.attributes import Attributes, Verdict
from harness.api.access.built_in import CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, ROLE_BINDINGS, ROLES
from harness.api.access.rules import allows
from harness.api.defaults.cluster import RBAC_GROUP
from harness.api.store import Store
from harness.api.users import User, account_name
from harness.model.frozen import Json
from harness.model.objects import Object


class Grant(NamedTuple):
    """A binding that applies to a user."""

    binding: Object
    subject: Json
    """The first of its subjects that stands for the user."""
    rules: Sequence[Json] | None
    """`None` if its role does not exist."""

    def __str__(self) -> str:
        binding, subject, role = self.binding, self.subject, self.binding["roleRef"]
        name = f"{binding.name}/{binding.namespace}" if binding.namespace else binding.name
        who = subject["name"]
        if subject["kind"] == "ServiceAccount":
            who += f"/{subject.get('namespace') or binding.namespace}"
        return f'{binding.kind} "{name}" of {role["kind"]} "{role["name"]}" to {subject["kind"]} "{who}"'


def decide(store: Store, asked: Attributes) -> Verdict:
    if asked.user.is_privileged:
        return Verdict(True)
    found = []
    for grant in grants(store, asked.user, asked.namespace):
        if any(allows(rule, asked) for rule in grant.rules or ()):
            return Verdict(True, f"RBAC: allowed by {grant}")
        found.append(grant)
    absent = absent_roles(found)
    return Verdict(False, f"RBAC: {absent}" if absent else "")


def grants(store: Store, user: User, namespace: str | None) -> Iterator[Grant]:
    """The user's cluster-wide grants, and then those in a namespace. `None` is every namespace."""
    keys = [("User", user.name), *(("Group", group) for group in user.groups)]
    for resource in (CLUSTER_ROLE_BINDINGS, ROLE_BINDINGS):
        index = store.table(resource).index(_by_subject)
        bindings = {(each.namespace, each.name): each for key in keys for each in index[key]}
        for (place, _), binding in sorted(bindings.items()):
            if namespace is None or place in ("", namespace):
                subject = next(each for each in binding["subjects"] if _subject_key(each, place) in keys)
                yield Grant(binding, subject, rules_of(store, binding))


def bound_users(store: Store) -> list[str]:
    """The names of the users and accounts that any binding has as a subject."""
    tables = (store.table(CLUSTER_ROLE_BINDINGS), store.table(ROLE_BINDINGS))
    keys = {key for table in tables for binding in table.objects.values() for key in _by_subject(binding)}
    return sorted(name for kind, name in keys if kind == "User")


def rules_of(store: Store, binding: Object) -> Sequence[Json] | None:
    """The rules of a binding's role, or `None` if there is no such role."""
    reference = binding["roleRef"]
    if reference["kind"] == "Role":
        role = store.table(ROLES).objects.get((binding.namespace, reference["name"]))
        return None if role is None else role.get("rules") or ()
    roles = store.table(CLUSTER_ROLES).objects
    role = roles.get(("", reference["name"]))
    return None if role is None else effective_rules(role, roles)


def absent_roles(found: Sequence[Grant]) -> str:
    """What a real server says of bindings whose roles do not exist."""
    references = [grant.binding["roleRef"] for grant in found if grant.rules is None]
    errors = list(
        dict.fromkeys(f'{each["kind"].lower()}.{RBAC_GROUP} "{each["name"]}" not found' for each in references)
    )
    return f"[{', '.join(errors)}]" if len(errors) > 1 else "".join(errors)


def _by_subject(binding: Object) -> list[tuple[str, str]]:
    return list(dict.fromkeys(_subject_key(subject, binding.namespace) for subject in binding.get("subjects", ())))


def _subject_key(subject: Json, namespace: str) -> tuple[str, str]:
    if subject["kind"] == "ServiceAccount":
        return "User", account_name(subject.get("namespace") or namespace, subject["name"])
    return subject["kind"], subject["name"]
