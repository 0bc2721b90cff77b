"""The two places at which kopf itself does not survive a fault.

Nearly every kopf operator would fail there, and its author could do nothing about it, so sweeps pass them by.
"""

from __future__ import annotations

from collections.abc import Sequence

from harness.core.action import Action
from harness.core.errors import ApiError
from harness.model.frozen import dig
from harness.sweeps.targets import Target

_FINALIZER_PATHS = ("/metadata/finalizers", "/metadata/resourceVersion")


def spare_kopf(requests: Sequence[tuple[Target, Action]]) -> None:
    """Mark those among kopf's own requests, which are given in their order."""
    last: dict[tuple[object, ...], tuple[Target, Action]] = {}
    for target, action in requests:
        if action.point != "api.patch":
            continue
        key = (action.program, action.kind, action.namespace, action.name)
        if _patches_only_finalizers(action):
            # Its retry conflicts with the first attempt, and it then waits for a change that has come already.
            target.spared = "lost-response"
        elif action.subresource == "status" and key in last:
            earlier, its_action = last[key]
            if its_action.subresource is None and its_action.time == action.time and earlier.spared is None:
                earlier.spared = "crash"  # It has noted that the handler is done, and not yet what it returned.
        last[key] = (target, action)


def has_stalled(requests: Sequence[tuple[Target, Action]]) -> bool:
    """Whether kopf's last word on an object was a patch of its finalizer that came after the object had changed.

    Two faults can lead there too, as when it lists again while that patch is being retried.
    """
    patches = (action for _, action in requests if action.point == "api.patch")
    last = {(action.program, action.kind, action.namespace, action.name): action for action in patches}
    return any(
        _patches_only_finalizers(action) and isinstance(action.outcome, ApiError) and action.outcome.code == 422
        for action in last.values()
    )


def _patches_only_finalizers(action: Action) -> bool:
    if not isinstance(action.patch, list):
        return False
    return all(str(dig(step, ("path",))).startswith(_FINALIZER_PATHS) for step in action.patch)
