"""`Attempt`: one try at scheduling one pod, and the actions that it leaves in the log."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from harness.core.action import Action
from harness.core.errors import Failure, PluginError
from harness.core.reactors import Answer
from harness.core.status import SUCCESS, Code, Status
from harness.scheduler.framework import PodInfo
from harness.scheduler.profiles.profile import SchedulerProfile
from harness.scheduler.profiles.registry import POINT_OF_METHOD

ACTOR = "scheduler"
_POINTS = {method: f"scheduler.{method}" for method in POINT_OF_METHOD}


def plugin_error(method: str, plugin: str, cause: object) -> PluginError:
    """Worded as upstream words it in a pod's condition."""
    return PluginError(f'running {method.title().replace("_", "")} plugin "{plugin}": {cause}')


class Attempt:
    """One pod and its profile, through which each point asks the plugins and the reactors."""

    __slots__ = ("_log", "actions", "handle", "is_plain", "pod", "profile", "reactors", "skipped")

    def __init__(self, pod: PodInfo, profile: SchedulerProfile) -> None:
        self.pod = pod
        self.profile = profile
        self.handle = profile.handle
        self.reactors = profile.handle.api.reactors
        self.skipped: Sequence[str] = ()
        """The plugins that answered `Status.skip()` at the latest `pre_filter` or `pre_score`."""
        self.is_plain = not self.reactors.chains and not profile.has_installed_plugin_at_work()
        """Only the default plugins have a say, as the attempt begins."""
        self.actions: list[Action] = []
        self._log = profile.handle.api.runtime.log

    def begin(self, method: str, node: str | None = None) -> Action:
        """Record the action of a point. It is a success unless it is concluded otherwise."""
        pod = self.pod
        action = Action(_POINTS[method], ACTOR, "Pod", pod.key[0], pod.key[1], pod.object)
        action.node = node
        action.handle = self.handle
        self.actions.append(action)
        return self._log.record(action)

    def repeat(self, actions: Sequence[Action], node: str | None = None) -> None:
        """Record that points at which nobody is asked went as these actions say."""
        self._log.record_copies(actions, self.pod.object, node)

    def vote(self, method: str, action: Action, *args: Any) -> list[Answer]:
        """Ask the plugins and then the reactors. The result is empty, or one refusal, or the requests to wait."""
        waits: list[Answer] = []
        for hook in self.profile.hooks[method]:
            if hook.plugin.idle or (status := hook.vote(self.pod, *args)) is SUCCESS:
                continue
            if status.code is Code.SKIP:
                self.skipped = (*self.skipped, hook.name)
            elif status.code is Code.WAIT:
                waits.append((hook.name, status))
            elif not status.ok:
                action.conclude(status, hook.name)
                return [(hook.name, status)]
        if self.reactors.chains and (answer := self.ask_reactors(action)):
            if answer[1].code is not Code.WAIT:
                return [answer]
            waits.append(answer)
        if waits:
            action.conclude(waits[0][1], waits[0][0])
        else:
            action.outcome = SUCCESS
        return waits

    def ask_reactors(self, action: Action) -> Answer | None:
        chains = self.profile.chains(action.point)
        return self.reactors.vote(action, chains) if chains else None

    def notify(self, method: str, action: Action, *args: Any) -> None:
        """Tell every plugin, whatever the others make of it. `unreserve` goes in reverse."""
        hooks = self.profile.hooks[method]
        if method == "unreserve":
            hooks = hooks[::-1]
        for hook in hooks:
            if not hook.plugin.idle:
                try:
                    hook.call(self.pod, *args)
                except Failure as error:
                    action.conclude(Status.error(error), hook.name)
        if self.reactors.chains:
            self.reactors.notice(action, self.profile.chains(action.point))
