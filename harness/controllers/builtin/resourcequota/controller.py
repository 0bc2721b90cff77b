"""The quota controller, and its admission step.

Usage is read from an index of the store, which is right even in the middle of an `apply` that may yet be undone. So a
quota holds from the moment at which it is stored, and there is no usage to reserve or to give back.
"""

from collections import defaultdict
from fractions import Fraction
from functools import partial

from harness.api import Api, Index, Write, errors
from harness.api.indexers import by_namespace
from harness.api.versions import stored_resource
from harness.controllers.builtin.resourcequota.usage import Charge, charge_of, resource_behind, spell, unstated
from harness.controllers.framework.base import BuiltInController
from harness.controllers.framework.fields import omit_empty
from harness.model.frozen import EMPTY, Json, dig
from harness.model.objects import Object
from harness.model.quantity import parse_quantity


class QuotaController(BuiltInController):
    kind = "ResourceQuota"
    name = "resourcequota-controller"

    def start(self, api: Api, name: str | None = None) -> None:
        self._ledgers: dict[str, tuple[Index, dict[str, dict[Charge, None]]]] = {}
        """By resource: its objects by namespace and charge, and the charges that each namespace has seen."""
        self._guarded: set[str] = set()
        super().start(api, name)
        api.admit("resourcequotas", self._guard_for, mutating=False)

    def wants(self, old: Object | None, new: Object) -> bool:
        self._guard(new)  # A loaded quota passes no admission.
        return super().wants(old, new)

    def reconcile(self, quota: Object) -> None:
        hard = _hard(quota)
        known = [name for name in hard if self.api.kinds.find(resource_behind(name))]
        self.report(quota, omit_empty(hard=hard, used={name: self._used(quota, name) for name in known}))

    def _guard_for(self, write: Write) -> None:
        self._guard(write.new)

    def _guard(self, quota: Object) -> None:
        """Start to check and to watch the resources that a quota limits. The others cost nothing."""
        for resource in map(resource_behind, _hard(quota)):
            if resource not in self._guarded:
                self._guarded.add(resource)
                for path in (resource, "pods/resize") if resource == "pods" else (resource,):
                    self.api.admit(path, self._admit, mutating=False)
                self.api.informer(resource).watch(partial(self._on_usage_change, resource), replay=False)

    def _admit(self, write: Write) -> None:
        resource, obj = stored_resource(write.kind), write.new
        quotas = sorted(self.api.index(self.kind, by_namespace)[obj.namespace], key=lambda quota: quota.name)
        if not quotas:
            return
        charge = charge_of(resource, obj)
        before = None if write.old is None else charge_of(resource, write.old)
        for quota in quotas if charge != before else ():
            if not charge.falls_under(quota):
                continue
            if resource == "pods" and before is None and (missing := "; ".join(unstated(obj, _hard(quota)))):
                raise errors.forbidden(write.kind, obj.name, f"failed quota: {quota.name}: must specify {missing}")
            had = dict(before.amounts) if before is not None and before.falls_under(quota) else {}
            if excess := self._excess(quota, charge, had):
                raise errors.forbidden(write.kind, obj.name, f"exceeded quota: {quota.name}, {excess}")

    def _excess(self, quota: Object, charge: Charge, had: dict[str, str]) -> str:
        """What would go beyond the quota, in the server's words."""
        hard, rows = _hard(quota), []
        for name, quantity in sorted(charge.amounts):
            extra = parse_quantity(quantity) - parse_quantity(had.get(name, 0))
            if (
                name in hard
                and extra > 0
                and parse_quantity(used := self._used(quota, name)) + extra > parse_quantity(hard[name])
            ):
                rows.append((name, spell(extra, is_binary=quantity.endswith("i")), used, hard[name]))
        columns = enumerate(("requested", "used", "limited") if rows else (), 1)
        return ", ".join(f"{title}: {','.join(f'{row[0]}={row[column]}' for row in rows)}" for column, title in columns)

    def _used(self, quota: Object, name: str) -> str:
        index, charges = self._ledger(resource_behind(name))
        total, is_binary = Fraction(0), False
        for charge in charges[quota.namespace]:
            count, quantity = len(index[quota.namespace, charge]), dict(charge.amounts).get(name)
            if count and quantity and charge.falls_under(quota):
                is_binary = is_binary if total else quantity.endswith("i")
                total += count * parse_quantity(quantity)
        return spell(total, is_binary=is_binary)

    def _ledger(self, resource: str) -> tuple[Index, dict[str, dict[Charge, None]]]:
        if resource not in self._ledgers:
            charges: dict[str, dict[Charge, None]] = defaultdict(dict)

            def by_charge(obj: Object) -> list[tuple[str, Charge]]:
                charge = charge_of(resource, obj)
                charges[obj.namespace][charge] = None
                return [(obj.namespace, charge)]

            self._ledgers[resource] = self.api.informer(resource).index(by_charge), charges
        return self._ledgers[resource]

    def _on_usage_change(self, resource: str, old: Object | None, new: Object | None) -> None:
        obj = new or old
        quotas = self.api.index(self.kind, by_namespace)[obj.namespace] if obj else ()
        if quotas and (old is None or new is None or charge_of(resource, old) != charge_of(resource, new)):
            for quota in quotas:
                self.enqueue(quota)


def _hard(quota: Object) -> Json:
    return dig(quota, ("spec", "hard")) or EMPTY
