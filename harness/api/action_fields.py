"""The two fields of a query over actions that need to know Kubernetes: `labels` and `kind`."""

from __future__ import annotations

from difflib import get_close_matches
from typing import Any

from harness.api.kinds import Kinds
from harness.core.query import Test, field_test
from harness.model.frozen import dig
from harness.model.selectors import as_selector


def labels_test(labels: Any) -> Test:
    selector = as_selector(labels)
    return lambda action: (
        action.object is not None and selector.matches(dig(action.object, ("metadata", "labels")) or {})
    )


def kind_test(kinds: Kinds, spelling: Any) -> Test:
    """An unknown kind may be one whose definition comes later, unless it looks like a slip of the pen."""
    if isinstance(spelling, str) and not set(spelling) & set("*?["):
        names = {kind.kind.lower() for kind in kinds}
        is_scrambled = sorted(spelling.lower()) in map(sorted, names)
        if kinds.find(spelling) or is_scrambled or get_close_matches(spelling.lower(), names, cutoff=0.8):
            spelling = kinds.named(spelling).kind
    return field_test("kind", spelling)
