"""`SelectorIndex`: finds the selectors that match some labels, without trying them all."""

from collections.abc import Hashable, Mapping
from typing import Generic, TypeVar

from harness.model.selectors import Selector

K = TypeVar("K", bound=Hashable)
Label = tuple[str, str]


def anchors(selector: Selector) -> list[Label] | None:
    """Labels of which whatever the selector matches has exactly one, or `None` if there are no such labels."""
    for requirement in selector.requirements:
        if requirement.operator == "In":
            return [(requirement.key, value) for value in dict.fromkeys(requirement.values)]
    return None


class SelectorIndex(Generic[K]):
    """Keys, each with a selector."""

    def __init__(self) -> None:
        self._buckets: dict[Label | None, dict[K, Selector]] = {}

    def add(self, key: K, selector: Selector) -> None:
        for anchor in anchors(selector) or (None,):
            self._buckets.setdefault(anchor, {})[key] = selector

    def remove(self, key: K, selector: Selector) -> None:
        for anchor in anchors(selector) or (None,):
            del self._buckets[anchor][key]
            if not self._buckets[anchor]:
                del self._buckets[anchor]

    def matching(self, labels: Mapping[str, str]) -> list[K]:
        buckets = self._buckets
        if not buckets:
            return []
        return [
            key
            for anchor in (None, *labels.items())
            if anchor in buckets
            for key, selector in buckets[anchor].items()
            if selector.matches(labels)
        ]
