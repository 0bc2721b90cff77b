"""Which nodes a pod's `nodeSelector` and node affinity ask for."""

from harness.model.frozen import EMPTY, Json, dig
from harness.model.objects import Object
from harness.model.selectors import Requirement, equality_selector

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def node_affinity_of(pod: Json) -> Json:
    return dig(pod, ("spec", "affinity", "nodeAffinity")) or EMPTY


def term_matches(term: Json, node: Object) -> bool:
    """An empty term matches no node."""
    expressions, fields = term.get("matchExpressions") or (), term.get("matchFields") or ()
    return (
        bool(expressions or fields)
        and all(Requirement.of(entry).accepts(node.labels.get(entry["key"])) for entry in expressions)
        and all(Requirement.of(entry).accepts(node.name) for entry in fields)
    )


def node_selector_matches(selector: Json | None, node: Object) -> bool:
    """Whether one of the `nodeSelectorTerms` matches. With no selector, every node does."""
    return selector is None or any(term_matches(term, node) for term in selector.get("nodeSelectorTerms") or ())


def suits_node(pod: Json, node: Object) -> bool:
    """Whether both the pod's `nodeSelector` and its required node affinity match."""
    wanted_labels = equality_selector(pod["spec"].get("nodeSelector"))
    return wanted_labels.matches(node.labels) and node_selector_matches(node_affinity_of(pod).get(REQUIRED), node)


def preference_for(pod: Json, node: Object) -> int:
    """The summed weight of the pod's preferred terms that match."""
    preferred = node_affinity_of(pod).get(PREFERRED) or ()
    return sum(entry["weight"] for entry in preferred if term_matches(entry.get("preference") or EMPTY, node))
