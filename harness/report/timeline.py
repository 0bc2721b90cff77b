"""The timeline: one HTML file that needs no network. This module gathers its data, and `page/` draws it."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template
from typing import Any

from harness.api import Api
from harness.core.action import Action
from harness.core.errors import Failure
from harness.model import pods
from harness.model.heartbeats import LEASE_NAMESPACE, is_silent
from harness.model.objects import Object, full_name
from harness.report.lives import Life, lives
from harness.report.placement import placements

MOST_PODS = 2_000
MOST_EMPTY_NODES = 50
MOST_ACTIONS = 30_000


def timeline_data(api: Api, title: str, failure: str = "") -> dict[str, Any]:
    """All that the page shows of one run, as JSON."""
    log = api.runtime.log
    clock = api.clock
    all_pods = lives(api, "Pod")
    all_nodes = lives(api, "Node")
    # When there are too many, the pods that had the most eventful lives are the ones to look at.
    kept = {life.latest.uid for life in sorted(all_pods, key=_most_eventful_first)[:MOST_PODS]}
    shown_pods = [life for life in all_pods if life.latest.uid in kept]
    busy = {pods.node_name(life.latest) for life in shown_pods}
    hidden_nodes = [life.latest.name for life in all_nodes if life.latest.name not in busy][MOST_EMPTY_NODES:]
    actions = log.entries[-MOST_ACTIONS:]
    omissions = (
        (len(all_pods) - len(shown_pods), "pods with the fewest changes"),
        (len(hidden_nodes), "nodes with no pod shown"),
        (len(log.entries) - len(actions), "earliest actions (from the list only)"),
    )
    marks = [mark for action in log.entries if (mark := _mark(api, action))]
    marks += [
        # Between two actions, and after the steps before it that caused none.
        {
            "type": "step",
            "at": mark.position - 1 / (number + 2),
            "text": mark.title,
            "time": (mark.time - clock.start).total_seconds(),
        }
        for number, mark in enumerate(log.marks)
    ]
    events = _events_by_uid(api)
    return {
        "title": title,
        "failure": failure,
        "circumstances": log.circumstances[1:-1],
        "leftOut": [f"{count:,} {what}" for count, what in omissions if count],
        "instants": _instants(api),
        "end": clock.elapsed,
        "nodes": [_life(life) for life in all_nodes if life.latest.name not in hidden_nodes],
        "pods": [
            _life(life) | {"node": pods.node_name(life.latest), "events": events.get(life.latest.uid, [])}
            for life in shown_pods
        ],
        "placements": placements(log.entries, kept),
        "marks": marks,
        "actions": [
            [action.index, action.point, action.describe(), action.failed, _pod_of(action)] for action in actions
        ],
    }


def render(runs: list[dict[str, Any]]) -> str:
    """The page for these runs, each from `timeline_data`."""
    page = files(__package__) / "page"
    script = "".join((page / name).read_text("utf-8") for name in ("axis.js", "lanes.js", "panels.js", "main.js"))
    return Template((page / "page.html").read_text("utf-8")).substitute(
        title=html.escape(runs[0]["title"] if len(runs) == 1 else f"{len(runs)} runs"),
        style=(page / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" left, no text of the user's can end the element that holds it.
        data=json.dumps(runs, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _most_eventful_first(life: Life) -> tuple[bool, int]:
    _, (state, _) = life.changes[-1]
    is_well = state in ("ready", "succeeded") and life.end is None
    return is_well, -len(life.changes)


def _life(life: Life) -> dict[str, Any]:
    changes = [[index, *state] for index, state in life.changes]
    return {"name": full_name(life.latest), "uid": life.latest.uid, "changes": changes, "end": life.end}


def _instants(api: Api) -> list[tuple[int, float]]:
    """The first action of each instant, and its time in seconds."""
    firsts: dict[float, int] = {}
    for action in api.runtime.log.entries:
        firsts.setdefault((action.time - api.clock.start).total_seconds(), action.index)
    return [(index, time) for time, index in firsts.items()]


def _pod_of(action: Action) -> str:
    """The uid of the pod that it is about."""
    about = (
        value for value in (action.object, action.outcome) if isinstance(value, Object) and value.get("kind") == "Pod"
    )
    return next((pod.uid for pod in about if pod.uid), "")


def _mark(api: Api, action: Action) -> dict[str, Any] | None:
    node = action.node
    is_scripted = isinstance(action.outcome, Failure) or any(
        chain.name == action.plugin for chain in api.reactors.chains
    )
    text = f"{action.point} {action.describe()}"
    if action.failed and action.plugin and is_scripted:
        type_ = "fault"
    elif action.point == "api.evict":
        type_ = "refusal" if action.failed else "eviction"
    elif _silences_node(action):
        type_ = "fault"
        node = action.name
        text = f"{action.name} went silent"
    else:
        return None
    return {"type": type_, "at": action.index, "text": text, "pod": _pod_of(action), "node": node}


def _silences_node(action: Action) -> bool:
    is_lease = action.kind == "Lease" and action.namespace == LEASE_NAMESPACE and action.actor != "client"
    return (
        is_lease and action.point != "api.delete" and isinstance(action.outcome, Object) and is_silent(action.outcome)
    )


def _events_by_uid(api: Api) -> dict[str, list[str]]:
    events: dict[str, list[str]] = {}
    for event in api.objects("Event").values():
        count = (event.get("series") or event).get("count", 1)
        repeats = f" (x{count})" if count > 1 else ""
        uid = event.get("involvedObject", {}).get("uid", "")
        events.setdefault(uid, []).append(f"{event.get('reason', '')}: {event.get('message', '')}{repeats}")
    return events
