"""The quota controller, and its admission step.

Usage is read from an index of the store, which is right even in the middle of an `apply` that may yet be undone. So a
quota holds from the moment at which it is stored, and there is no usage to reserve or to give back.
"""

from __future__ import annotations

from collections import defaultdict
from fractions import Fraction
from functools import partial

from harness.api import Api, Index, Write, errors
from harness.api.indexers import by_namespace
from harness.api.versions import stored_resource
from harness.controllers.builtin.resourcequota.usage import (
    QuotaUsage,
    format_amount,
    resource_behind,
    unspecified_resources,
    usage_of,
)
from harness.controllers.framework.base import BuiltInController
from harness.controllers.framework.fields import omit_empty
from harness.model.frozen import EMPTY, Json, dig
from harness.model.objects import Object
from harness.model.quantity import parse_quantity


class QuotaController(BuiltInController):
    """Writes each quota's status, and refuses the writes that would exceed it."""

    kind = "ResourceQuota"
    name = "resourcequota-controller"

    def start(self, api: Api, name: str | None = None) -> None:
        self._usage_indexes: dict[str, tuple[Index, dict[str, dict[QuotaUsage, None]]]] = {}
        """By resource: its objects by namespace and usage, and the usages that each namespace has seen."""
        self._enforced: set[str] = set()
        super().start(api, name)
        api.admit_as("ResourceQuota", "resourcequotas", self._enforce_written, mutating=False)

    def setup(self) -> None:
        super().setup()
        self.api.watch("Namespace", self._on_namespace_change)

    def wants(self, old: Object | None, new: Object) -> bool:
        self._enforce(new)  # A loaded quota passes no admission.
        return super().wants(old, new)

    def reconcile(self, quota: Object) -> None:
        hard = _hard(quota)
        known = [name for name in hard if self.api.kinds.find(resource_behind(name))]
        self.report(quota, omit_empty(hard=hard, used={name: self._used(quota, name) for name in known}))

    def _enforce_written(self, write: Write) -> None:
        self._enforce(write.new)

    def _enforce(self, quota: Object) -> None:
        """Start to check and to watch the resources that a quota limits. The others cost nothing."""
        for resource in map(resource_behind, _hard(quota)):
            if resource not in self._enforced:
                self._enforced.add(resource)
                paths = ["pods", "pods/resize"] if resource == "pods" else [resource]
                for path in paths:
                    self.api.admit_as("ResourceQuota", path, self._admit, mutating=False)
                self.api.informer(resource).watch(partial(self._on_usage_change, resource), replay=False)

    def _admit(self, write: Write) -> None:
        resource = stored_resource(write.kind)
        obj = write.new
        quotas = sorted(self.api.index(self.kind, by_namespace)[obj.namespace], key=lambda quota: quota.name)
        if not quotas:
            return
        usage = usage_of(resource, obj)
        before = None if write.old is None else usage_of(resource, write.old)
        if usage == before:
            return
        for quota in quotas:
            if not usage.falls_under(quota):
                continue
            if (
                resource == "pods"
                and before is None
                and (missing := "; ".join(unspecified_resources(obj, _hard(quota))))
            ):
                raise errors.forbidden(write.kind, obj.name, f"failed quota: {quota.name}: must specify {missing}")
            had = dict(before.amounts) if before is not None and before.falls_under(quota) else {}
            if excess := self._excess(quota, usage, had):
                raise errors.forbidden(write.kind, obj.name, f"exceeded quota: {quota.name}, {excess}")

    def _excess(self, quota: Object, usage: QuotaUsage, had: dict[str, str]) -> str:
        """What would go beyond the quota, in the server's words."""
        hard = _hard(quota)
        requested, used, limited = [], [], []
        for name, quantity in sorted(usage.amounts):
            extra = parse_quantity(quantity) - parse_quantity(had.get(name, 0))
            if name not in hard or extra <= 0:
                continue
            in_use = self._used(quota, name)
            if parse_quantity(in_use) + extra > parse_quantity(hard[name]):
                requested.append(f"{name}={format_amount(extra, is_binary=quantity.endswith('i'))}")
                used.append(f"{name}={in_use}")
                limited.append(f"{name}={hard[name]}")
        if not requested:
            return ""
        return f"requested: {','.join(requested)}, used: {','.join(used)}, limited: {','.join(limited)}"

    def _used(self, quota: Object, name: str) -> str:
        index, usages = self._usage_index(resource_behind(name))
        total = Fraction(0)
        is_binary = False
        for usage in usages[quota.namespace]:
            count = len(index[quota.namespace, usage])
            quantity = dict(usage.amounts).get(name)
            if count and quantity and usage.falls_under(quota):
                if not total:  # The first quantity gives the sum its format.
                    is_binary = quantity.endswith("i")
                total += count * parse_quantity(quantity)
        return format_amount(total, is_binary=is_binary)

    def _usage_index(self, resource: str) -> tuple[Index, dict[str, dict[QuotaUsage, None]]]:
        if resource not in self._usage_indexes:
            usages: dict[str, dict[QuotaUsage, None]] = defaultdict(dict)

            def by_usage(obj: Object) -> list[tuple[str, QuotaUsage]]:
                usage = usage_of(resource, obj)
                usages[obj.namespace][usage] = None
                return [(obj.namespace, usage)]

            self._usage_indexes[resource] = self.api.informer(resource).index(by_usage), usages
        return self._usage_indexes[resource]

    def _on_namespace_change(self, old: Object | None, new: Object | None) -> None:
        if old is not None and new is None:
            for index, usages in self._usage_indexes.values():
                if not any(index[old.name, usage] for usage in usages[old.name]):
                    del usages[old.name]

    def _on_usage_change(self, resource: str, old: Object | None, new: Object | None) -> None:
        obj = new or old
        quotas = self.api.index(self.kind, by_namespace)[obj.namespace] if obj else ()
        if quotas and (old is None or new is None or usage_of(resource, old) != usage_of(resource, new)):
            for quota in quotas:
                self.enqueue(quota)


def _hard(quota: Object) -> Json:
    return dig(quota, ("spec", "hard")) or EMPTY
