"""Which disruption budgets select a pod."""

from collections.abc import Collection, Hashable

from harness.api.store import Store
from harness.model.frozen import EMPTY
from harness.model.objects import Object
from harness.model.selectors import label_selector


def budgets_of(store: Store, pod: Object) -> list[Object]:
    """The disruption budgets that select a pod, found without a scan of its namespace."""
    index = store.table("poddisruptionbudgets.policy").index(_by_one_label)
    values = [pod.namespace, *[(pod.namespace, *label) for label in pod.labels.items()]]
    nearby = [budget for value in values for budget in index[value]]
    return [budget for budget in nearby if label_selector(budget["spec"].get("selector")).matches(pod.labels)]


def _by_one_label(budget: Object) -> Collection[Hashable]:
    """Under a label that every pod it selects must have, or else under its namespace."""
    for term in reversed(label_selector(budget.get("spec", EMPTY).get("selector")).requirements):
        if term.operator == "In":
            return [(budget.namespace, term.key, value) for value in term.values]
    return [budget.namespace]
