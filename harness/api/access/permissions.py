"""`Permissions`: what one user has asked for, set against what their roles grant."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from harness.api.access import rbac
from harness.api.access.accounts import warn_if_absent
from harness.api.access.attributes import Attributes
from harness.api.access.built_in import is_built_in
from harness.api.access.control import AccessControl
from harness.api.access.least_roles import Need, least_roles
from harness.api.access.near_misses import near_misses
from harness.api.access.rules import allows, rights, rule_for
from harness.api.client import Api, server_of
from harness.api.users import User, user_named
from harness.core.errors import Unsupported
from harness.model.frozen import Json

_EVERYONE = ("system:authenticated", "system:unauthenticated", "system:serviceaccounts")
_VERBS_ABOUT_ONE_NAME = ("approve", "attest", "bind", "escalate", "impersonate", "sign")
"""A rule with one of these and no `resourceNames` would be a way to become the administrator."""


class Permission(NamedTuple):
    """One verb on one resource."""

    verb: str
    group: str
    resource: str
    """As a rule names it, such as `pods` or `pods/log`; or a path, such as `/metrics`."""
    namespace: str
    """Empty for the whole cluster."""


class Permissions:
    """One user's requests so far, and their roles at present. It prints as a table."""

    def __init__(self, access: AccessControl, user: str) -> None:
        asked = {each: was_refused for each, was_refused in access.asked.items() if each.user.name == user}
        groups = dict.fromkeys(group for each in asked for group in each.user.groups)
        grants = list(rbac.grants(access.store, User(user, tuple(groups) or user_named(user).groups), None))
        unnamed = dict.fromkeys(each._replace(name=_need(each).name) for each in asked)  # Far fewer.
        self._user = user
        self._needs = needs_of(access, unnamed)
        self.missing: list[Permission] = _sorted(
            each for each, was_refused in asked.items() if was_refused and not access.decide(each).allowed
        )
        """What RBAC refused, and would refuse again."""
        self.unused: list[Permission] = sorted(
            {
                Permission(right.verb, right.group, right.path or right.full_resource, right.namespace)
                for right in _granted(user, grants)
                if not _is_used(right, asked if right.name else unnamed)
            }
        )
        """What the user's roles grant, and no request has needed. What everyone may do is not counted."""

    def manifests(self) -> list[dict[str, Any]]:
        """The least roles that allow all the user's requests, with their bindings."""
        return least_roles(self._user, self._needs)

    def __str__(self) -> str:
        used = {Permission(need.verb, need.group, need.resource, need.namespace) for need in self._needs}
        sections = {"missing": self.missing, "unused": self.unused, "used": sorted(used.difference(self.missing))}
        rows = [("", "NAMESPACE", "GROUP", "RESOURCE", "VERBS")]
        for label, permissions in sections.items():
            verbs: dict[tuple[str, str, str], list[str]] = {}
            for each in permissions:
                place = (each.namespace or "(all)", each.group or "(core)", each.resource)
                verbs.setdefault(place, []).append(each.verb)
            rows += [(label, *place, ", ".join(verbs[place])) for place in sorted(verbs)]
        if len(rows) == 1:
            return f"{self._user} has no roles, and has needed none"
        widths = [max(len(row[column]) for row in rows) for column in range(len(rows[0]))]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n".join([f"Permissions of {self._user}", *lines])

    __repr__ = __str__


def permissions_of(api: Api, user: User) -> Permissions:
    if user.is_privileged:
        raise ValueError(f'"{user.name}" may do everything, so its requests are not noted; give the client a user=')
    access = server_of(api).access
    if access.is_trimmed:
        raise Unsupported(
            f"the record of requests is trimmed: there were more than {access.limit:,} different ones, so the answer "
            "could be wrong. Keep them all with Cluster(max_actions=None)"
        )
    warn_if_absent(server_of(api), user.name)
    return Permissions(access, user.name)


def needs_of(access: AccessControl, requests: Iterable[Attributes]) -> list[Need]:
    """What roles must grant for these requests, beyond what everyone may do."""
    return sorted({_need(asked) for asked in requests if not _is_free(access, asked)})


def describe_refusals(api: Api) -> str:
    """Each thing that RBAC has refused, with the rule that would allow it. Empty if there is none."""
    access = server_of(api).access
    with api.runtime.lock:
        refused = {(each.user.name, _need(each)): each for each, was_refused in access.asked.items() if was_refused}
    lines = []
    for (user, need), asked in refused.items():
        resource = f"{need.resource}.{need.group}" if need.group else need.resource
        place = f'in the namespace "{need.namespace}"' if need.namespace else "at the cluster scope"
        remark = " (let through, as this is an audit)" if access.is_auditing else ""
        rule = ", ".join(f"{key}: {json.dumps(each)}" for key, each in rule_for(asked._replace(name=need.name)).items())
        lines.append(f"{user} may not {need.verb} {resource} {place}{remark}")
        lines.append(f"  this rule of a {'Role' if need.namespace else 'ClusterRole'} would allow it: {{{rule}}}")
        if reason := rbac.absent_roles(list(rbac.grants(access.store, asked.user, asked.namespace))):
            lines.append(f"  a binding names a role that does not exist: {reason}")
        lines += [f"  {remark}" for remark in near_misses(access.store, asked)]
    return "\n  ".join(["refused by RBAC:", *lines]) if lines else ""


def _need(asked: Attributes) -> Need:
    """A request for one Namespace is authorized in that namespace, but users expect it of a ClusterRole."""
    is_cluster_wide = asked.path is not None or (asked.group, asked.resource) == ("", "namespaces")
    name = asked.name if asked.verb in _VERBS_ABOUT_ONE_NAME else ""
    namespace = "" if is_cluster_wide else asked.namespace
    return Need(namespace, asked.group, asked.path or asked.full_resource, name, asked.verb)


def _sorted(requests: Iterable[Attributes]) -> list[Permission]:
    return sorted({Permission(need.verb, need.group, need.resource, need.namespace) for need in map(_need, requests)})


def _is_for_everyone(grant: rbac.Grant) -> bool:
    return is_built_in(grant.binding) and grant.subject["kind"] == "Group" and grant.subject["name"] in _EVERYONE


def _is_free(access: AccessControl, asked: Attributes) -> bool:
    grants = filter(_is_for_everyone, rbac.grants(access.store, asked.user, asked.namespace))
    return any(allows(rule, asked) for grant in grants for rule in grant.rules or ())


def _granted(user: str, grants: Sequence[rbac.Grant]) -> Iterator[Attributes]:
    for grant in grants:
        if not _is_for_everyone(grant):
            for rule in grant.rules or ():
                yield from rights(rule, User(user), grant.binding.namespace)


def _is_used(right: Attributes, asked: Iterable[Attributes]) -> bool:
    rule: Json = rule_for(right)
    return any(right.namespace in ("", each.namespace) and allows(rule, each) for each in asked)
