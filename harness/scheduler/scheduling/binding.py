"""`BindingCycle`: the points from `reserve` to `post_bind`, for a pod that has been given a node."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from harness.core.action import Action
from harness.core.errors import Failure, PluginError
from harness.core.loop import Task
from harness.core.reactors import Answer
from harness.core.status import SUCCESS, Code, Status
from harness.model.objects import Object
from harness.scheduler.cache.cache import Cache
from harness.scheduler.framework import NodeInfo, WaitingPod
from harness.scheduler.profiles.profile import BINDING_VOTES
from harness.scheduler.scheduling.attempt import Attempt, plugin_error

LONGEST_PERMIT = 15 * 60

OnFailure = Callable[["BindingCycle", str, Status], object]
"""Gets the binding, the plugin that ended it, and what that said."""


class BindingCycle:
    """One pod's way from its chosen node to being bound there.

    The pod counts on its node from the start. Whatever goes wrong, that is undone.
    """

    __slots__ = ("_cache", "_node", "_on_failure", "_resume", "attempt", "has_waited")

    def __init__(
        self, attempt: Attempt, cache: Cache, node: NodeInfo, on_failure: OnFailure, resume: Callable[[Task], object]
    ) -> None:
        self.attempt = attempt
        self.has_waited = False
        self._cache = cache
        self._node = node
        self._on_failure = on_failure
        self._resume = resume

    def start(self) -> None:
        attempt = self.attempt
        self._cache.assume(attempt.pod, self._node.name)
        if attempt.is_plain and not attempt.pod.volumes:  # Of the default plugins, only VolumeBinding votes here.
            attempt.repeat(attempt.profile.passed, self._node.name)
            self._proceed(())
        else:
            self._proceed(BINDING_VOTES)

    def _proceed(self, votes: Sequence[str]) -> None:
        try:
            refusal = self._try(votes)
        except BaseException as error:
            self._cache.forget(self.attempt.pod)
            if self.has_waited:
                self._on_failure(self, "", Status.error(error))
            raise
        if refusal is not None:
            self._fail(*refusal)

    def _try(self, votes: Sequence[str]) -> Answer | None:
        attempt = self.attempt
        node = self._node
        for method in votes:
            action = attempt.begin(method, node.name)
            if answers := attempt.vote(method, action, node):
                plugin, status = answers[0]
                if status.code is Code.WAIT:
                    self._wait(method, action, answers)
                    return None
                return plugin, _worded(method, plugin, status)
        try:
            self._bind()
        except Failure as failure:
            return "", Status.error(failure)
        pod = attempt.pod
        message = f"Successfully assigned {pod.key[0]}/{pod.key[1]} to {node.name}"
        attempt.profile.reporter.event_series(pod.object, "Normal", "Scheduled", message, action="Binding")
        attempt.notify("post_bind", attempt.begin("post_bind", node.name), node)
        pod.state = None
        return None

    def _bind(self) -> None:
        attempt = self.attempt
        action = attempt.begin("bind", self._node.name)
        chains = attempt.profile.chains(action.point) if attempt.reactors.chains else ()
        attempt.reactors.step(action, self._ask_binders, _no_stand_in, chains)

    def _ask_binders(self) -> Status:
        for hook in self.attempt.profile.hooks["bind"]:
            if hook.plugin.idle or (status := hook.vote(self.attempt.pod, self._node)).code is Code.SKIP:
                continue
            if not status.ok:
                raise plugin_error("bind", hook.name, status)
            if not hook.is_built_in:
                self._warn_unless_bound(hook.name)
            return SUCCESS
        raise PluginError("every bind plugin skipped the pod")

    def _warn_unless_bound(self, plugin: str) -> None:
        """No error, since a plugin may bind later. But one that only meant to look on leaves the pod stuck."""
        pod = self.attempt.pod
        api = self.attempt.handle.api
        stored = api.find("Pod", pod.name, pod.namespace)
        if stored is not None and not stored["spec"].get("nodeName"):
            message = (
                f'bind of the plugin "{plugin}" succeeded without binding {pod.namespace}/{pod.name}, which stays '
                "Pending; call self.handle.api.bind(pod.object, node.name), or return Status.skip()"
            )
            api.runtime.warn_once(f"binder {plugin}", message)

    def _wait(self, method: str, action: Action, waits: Sequence[Answer]) -> None:
        pod = self.attempt.pod
        self.has_waited = True

        def on_end(plugin: str, status: Status) -> None:
            del self._cache.waiting[pod.key]
            action.conclude(status, plugin)
            if status.ok:
                self._resume(partial(self._proceed, BINDING_VOTES[BINDING_VOTES.index(method) + 1 :]))
            else:
                if method == "pre_bind" and plugin:
                    status = Status.error(plugin_error(method, plugin, status))
                self._resume(partial(self._fail, plugin, status))

        longest = LONGEST_PERMIT if method == "permit" else math.inf
        timeouts = {plugin: replace(wait, timeout=min(wait.timeout, longest)) for plugin, wait in waits}
        self._cache.waiting[pod.key] = WaitingPod(pod, timeouts, self.attempt.handle.api.loop, on_end)

    def _fail(self, plugin: str, status: Status) -> None:
        attempt = self.attempt
        try:
            attempt.notify("unreserve", attempt.begin("unreserve", self._node.name), self._node)
        finally:
            self._cache.forget(attempt.pod)
            self._on_failure(self, plugin, status)


def _worded(method: str, plugin: str, status: Status) -> Status:
    if status.code is Code.ERROR:
        return Status.error(plugin_error(method, plugin, status))
    return status if method == "pre_bind" else Status(status.code, (f"0/1 nodes are available: 1 {status}.",))


def _no_stand_in(result: Object) -> None:
    """Nothing can stand for a binding: the pod would count on its node for ever."""
