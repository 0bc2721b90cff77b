"""Which disruption budgets select a pod."""

from __future__ import annotations

from collections.abc import Collection, Hashable

from harness.api.store import Store
from harness.model.frozen import EMPTY
from harness.model.objects import Object
from harness.model.selector_index import label_keys, selector_keys
from harness.model.selectors import label_selector


def budgets_of(store: Store, pod: Object) -> list[Object]:
    """The disruption budgets that select a pod, found without a scan of its namespace."""
    index = store.table("poddisruptionbudgets.policy").index(_by_selector)
    nearby = [budget for key in label_keys(pod) for budget in index[key]]
    return [budget for budget in nearby if label_selector(budget["spec"].get("selector")).matches(pod.labels)]


def _by_selector(budget: Object) -> Collection[Hashable]:
    return selector_keys(budget.namespace, label_selector(budget.get("spec", EMPTY).get("selector")))
