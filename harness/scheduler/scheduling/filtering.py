"""The points `pre_filter` and `filter`: which nodes a pod may go to."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from harness.core.action import Action
from harness.core.errors import Failure
from harness.core.reactors import Answer
from harness.core.status import SUCCESS, Code, Status
from harness.model.pods import nominated_node
from harness.scheduler.cache.cache import Cache
from harness.scheduler.framework import Mask, NodeInfo, NodeTable, Refusal
from harness.scheduler.framework.diagnosis import Diagnosis
from harness.scheduler.profiles.profile import Hook
from harness.scheduler.profiles.registry import methods_of
from harness.scheduler.scheduling.attempt import Attempt, plugin_error


class Filtering:
    """Runs the filters for one pod, on the real nodes and for preemption. Raises `PluginError` if a plugin fails."""

    __slots__ = ("_attempt", "_cache", "_hooks", "_nodes", "_pod", "_vetoes")

    def __init__(self, attempt: Attempt, cache: Cache) -> None:
        self._attempt = attempt
        self._pod = attempt.pod
        self._cache = cache
        self._nodes = cache.table
        self._hooks = attempt.profile.hooks["filter"]
        self._vetoes: dict[str, Answer | None] = {}
        """What the reactors have said of each node, so that preemption does not ask again."""

    def run(self) -> Diagnosis:
        diagnosis = Diagnosis(self._nodes, self._nodes.everywhere)
        self._pre_filter(diagnosis)
        if diagnosis.refused_outright is not None:
            return diagnosis
        action = self._attempt.begin("filter")
        action.nodes = self._nodes.objects
        action.outcome = SUCCESS
        try:
            self._filter(diagnosis, action)
        except Failure as failure:
            action.conclude(Status.error(failure))
            raise
        if not diagnosis.count_feasible():
            action.conclude(Status.unschedulable(diagnosis.message), ", ".join(diagnosis.plugins))
        return diagnosis

    def retry(self, altered: Sequence[NodeInfo], first: Diagnosis) -> Diagnosis:
        """How these nodes would fare with other pods on them."""
        diagnosis = Diagnosis(self._nodes, self._nodes.mask_of([node.row for node in altered]))
        if first.refused_outright is not None:
            diagnosis.refuse(first.plugins[0], [(self._nodes.everywhere, first.refused_outright)])
            return diagnosis
        self._ask_plugins_twice(diagnosis, self._nodes.with_altered(altered))
        if self._attempt.reactors.chains:
            with self._attempt.reactors.dry_run():
                self._ask_reactors(diagnosis, self._attempt.begin("filter"))
        return diagnosis

    def _pre_filter(self, diagnosis: Diagnosis) -> None:
        action = self._attempt.begin("pre_filter")
        shortlists: dict[str, Collection[str]] = {}
        refusal = self._ask_pre_filters(shortlists)
        if refusal is None and self._attempt.reactors.chains:
            refusal = self._attempt.ask_reactors(action)
        if refusal is None:
            action.outcome = SUCCESS
            if shortlists:
                self._narrow(diagnosis, shortlists)
            return
        plugin, status = refusal
        action.conclude(status, plugin)
        if status.code is Code.ERROR:
            raise plugin_error("pre_filter", plugin, status)
        diagnosis.refused_outright = status
        diagnosis.refuse(plugin, [(self._nodes.everywhere, status)])

    def _ask_pre_filters(self, shortlists: dict[str, Collection[str]]) -> Answer | None:
        for hook in self._attempt.profile.hooks["pre_filter"]:
            try:
                result = None if hook.plugin.idle else hook.call(self._pod)
            except Failure as failure:
                result = Status.error(failure)
            if result is None:
                continue
            if isinstance(result, Collection) and _are_names(result):
                shortlists[hook.name] = result
            elif (status := hook.as_status(result)).code is Code.SKIP:
                self._hooks = [other for other in self._hooks if other.name != hook.name]
            elif not status.ok:
                return hook.name, status
        return None

    def _narrow(self, diagnosis: Diagnosis, shortlists: Mapping[str, Collection[str]]) -> None:
        status = Status.unresolvable(f"node(s) didn't satisfy plugin(s) [{' '.join(sorted(shortlists))}]")
        for plugin, names in shortlists.items():
            diagnosis.refuse(plugin, [(~self._nodes.by_name().among(names), status)])

    def _filter(self, diagnosis: Diagnosis, action: Action) -> None:
        self._ask_plugins_twice(diagnosis, self._nodes)
        if self._attempt.reactors.chains:
            self._ask_reactors(diagnosis, action)
        # The node on which room was made is tried first, so no other is looked at if the pod fits there.
        node = self._cache.node(name) if (name := nominated_node(self._pod.object)) else None
        if node is not None and diagnosis.feasible[node.row]:
            diagnosis.feasible = self._nodes.mask_of([node.row])

    def _ask_plugins_twice(self, diagnosis: Diagnosis, nodes: NodeTable) -> None:
        """A pod must fit with the nominated pods, which may come, and without them, as they may not."""
        if self._cache.nominated and (crowded := self._with_nominated(nodes)):
            self._ask_plugins(diagnosis, nodes.with_altered(crowded), None)
            self._ask_plugins(diagnosis, nodes, nodes.mask_of([node.row for node in crowded]))
        else:
            self._ask_plugins(diagnosis, nodes, None)

    def _with_nominated(self, nodes: NodeTable) -> list[NodeInfo]:
        """Those of the nodes in question for which pods are ahead of this one, with these pods."""
        pod, nominees, placed = self._pod, self._cache.nominees, nodes.placed.pods
        crowded = []
        for node in nodes.altered.values() or map(self._cache.node, nominees):
            if node is not None and node.name in nominees:
                ahead = [
                    other
                    for other in nominees[node.name]
                    if other.priority >= pod.priority and other.key != pod.key and other.key not in placed
                ]
                if ahead:
                    crowded.append(node.with_nominated(ahead))
        return crowded

    def _ask_plugins(self, diagnosis: Diagnosis, nodes: NodeTable, only: Mask | None) -> None:
        pod = self._pod
        for hook in self._hooks:
            if hook.is_built_in:
                refusals = hook.call(pod, nodes)
            elif hook.plugin.idle:
                continue
            else:
                left = diagnosis.feasible if only is None else diagnosis.feasible & only
                refusals = self._ask_installed(hook, nodes, left)
            if refusals:
                diagnosis.refuse(hook.name, refusals)

    def _ask_installed(self, hook: Hook, nodes: NodeTable, left: Mask) -> list[Refusal]:
        if hook.method == "filter":
            rows = np.flatnonzero(left).tolist()
            return self._grouped(hook.name, ((row, self._ask_about(hook, nodes[row])) for row in rows))
        try:
            given = hook.call(self._pod, nodes)
            if isinstance(given, np.ndarray) or not isinstance(given, Iterable):
                given = [] if given is None else [given]
            return [_checked(hook, refusal, len(nodes)) for refusal in given]
        except Failure as failure:
            raise plugin_error("filter", hook.name, failure) from None

    def _ask_about(self, hook: Hook, node: NodeInfo) -> Status:
        pod = self._pod
        if not (node.added or node.removed):
            return hook.vote(pod, node)
        adjusts = methods_of(type(hook.plugin))  # type: ignore[arg-type]
        state = pod.state
        if "add_pod" in adjusts or "remove_pod" in adjusts:
            pod.state = copy.deepcopy(state)
        try:
            if "remove_pod" in adjusts:
                for other in node.removed:
                    hook.plugin.remove_pod(pod, other, node)
            if "add_pod" in adjusts:
                for other in node.added:
                    hook.plugin.add_pod(pod, other, node)
            return hook.vote(pod, node)
        finally:
            pod.state = state

    def _ask_reactors(self, diagnosis: Diagnosis, action: Action) -> None:
        chains = self._attempt.profile.chains(action.point)
        if not chains and not self._vetoes:
            return
        left = [self._nodes.rows[row] for row in np.flatnonzero(diagnosis.feasible).tolist()]
        unasked = [node for node in left if node.name not in self._vetoes]
        answers = self._attempt.reactors.filter_nodes(action, [node.object for node in unasked], chains)
        self._vetoes.update({node.name: answers.get(node.name) for node in unasked})
        by_chain: dict[str, list[tuple[int, Status]]] = {}
        for node in left:
            if answer := self._vetoes[node.name]:
                by_chain.setdefault(answer[0], []).append((node.row, answer[1]))
        for chain, statuses in by_chain.items():
            diagnosis.refuse(chain, self._grouped(chain, statuses))

    def _grouped(self, plugin: str, statuses: Iterable[tuple[int, Status]]) -> list[Refusal]:
        rows: dict[Status, list[int]] = {}
        for row, status in statuses:
            if status.code is Code.ERROR:
                raise plugin_error("filter", plugin, status)
            if not status.ok:
                rows.setdefault(status, []).append(row)
        return [(self._nodes.mask_of(own), _with_reason(status, plugin)) for status, own in rows.items()]


def _are_names(result: Collection[object]) -> bool:
    """A dict is more likely the plugin's notes, which belong in `pod.state`."""
    return not isinstance(result, (str, Mapping)) and all(isinstance(name, str) for name in result)


def _with_reason(status: Status, plugin: str) -> Status:
    return status if status.reasons else Status(status.code, (f"node(s) were refused by {plugin}",))


def _checked(hook: Hook, refusal: object, size: int) -> Refusal:
    match refusal:
        case (np.ndarray() as mask, Status(code=Code.UNSCHEDULABLE | Code.UNRESOLVABLE) as status) if (
            mask.dtype == bool and mask.shape == (size,)
        ):
            return mask, _with_reason(status, hook.name)
    raise hook.wrong_result(refusal, f"a list of pairs: an array of {size} bools, and a Status that refuses")
