"""The action log as JSON Lines: a header for each run, then its steps and actions in order."""

from __future__ import annotations

import json
import os
from collections import deque
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from harness.api import Api
from harness.api.action_fields import labels_test
from harness.core.action import Action
from harness.core.clock import Clock
from harness.core.errors import ManifestError
from harness.core.log import ActionLog, Actions
from harness.model.documents import read_text
from harness.model.frozen import dig
from harness.model.objects import as_object
from harness.report.redaction import Redactor

API_VERSION = "kube-harness/v1"
KIND = "ActionLog"

_PLAIN_FIELDS = (
    "point",
    "actor",
    "user",
    "kind",
    "namespace",
    "name",
    "subresource",
    "node",
    "plugin",
    "command",
    "path",
    "container",
    "failed",
    "program",
)


def action_lines(api: Api, name: str = "") -> Iterator[str]:
    """The lines of one run's saved log, with no secret in them."""
    runtime = api.runtime
    redact = Redactor(api)
    clock = runtime.clock
    marks = deque(runtime.log.marks)
    header = {"apiVersion": API_VERSION, "kind": KIND, "name": name, "seed": runtime.seed}
    times = {"start": clock.start.isoformat(), "end": clock.now.isoformat()}
    yield _line(header | times | {"dropped": runtime.log.entries.dropped or None})
    for action in runtime.log.entries.kept:
        while marks and marks[0].position <= action.index:
            yield _line({"step": redact(marks.popleft().title)})
        labels = dig(action.object, ("metadata", "labels"))
        fields = {name: getattr(action, name) for name in _PLAIN_FIELDS}
        fields["outcome"] = _outcome(action)
        for field in ("command", "outcome"):
            fields[field] = _redacted(fields[field], redact)
        yield _line(
            {
                "index": action.index,
                "time": action.time.isoformat(),
                **fields,
                "labels": labels,
            }
        )
    for mark in marks:
        yield _line({"step": redact(mark.title)})


def read_actions(path: str | os.PathLike[str]) -> list[Actions]:
    """The actions of each run in a saved log. Of their objects only names and labels are kept, and outcomes as text."""
    logs: list[ActionLog] = []
    for number, line in enumerate(read_text(Path(path)).split("\n"), 1):
        try:
            if line.strip():
                _read_line(json.loads(line), logs)
        except (KeyError, TypeError, ValueError) as error:
            raise ManifestError(f"{path}:{number}: not a line of an action log: {error}") from None
    if not logs:
        raise ManifestError(f"{path}: the file is empty")
    return [Actions(log, log.entries) for log in logs]


def _read_line(entry: dict[str, Any], logs: list[ActionLog]) -> None:
    if "apiVersion" in entry or not logs:
        if (entry["apiVersion"], entry["kind"]) != (API_VERSION, KIND):
            raise ValueError(
                f"this release reads {KIND} of {API_VERSION}, not {entry['kind']} of {entry['apiVersion']}"
            )
        clock = Clock(datetime.fromisoformat(entry["start"]))
        clock.move_to((datetime.fromisoformat(entry["end"]) - clock.start) // timedelta(microseconds=1))
        logs.append(ActionLog(clock, {"labels": labels_test}, f"seed {entry['seed']}"))
        logs[-1].entries.length = int(entry.get("dropped", 0))
    elif "step" in entry:
        logs[-1].mark(entry["step"])
    else:
        action = Action(**{name: entry[name] for name in (*_PLAIN_FIELDS, "outcome") if name in entry})
        if action.name is not None:
            metadata = {key: entry[key] for key in ("namespace", "name", "labels") if key in entry}
            action.object = as_object({"kind": action.kind, "metadata": metadata})
        action.index = entry["index"]
        action.time = datetime.fromisoformat(entry["time"])
        logs[-1].entries.add(action)


def _outcome(action: Action) -> str | int | None:
    """The outcome as it is saved. Whole objects are left out: they would be most of the file."""
    outcome = action.outcome
    if outcome is None or isinstance(outcome, (str, int)):
        return outcome
    has_own_words = any("__str__" in vars(base) for base in type(outcome).__mro__[:-1])
    return str(outcome) if has_own_words and not isinstance(outcome, (dict, list, tuple)) else None


def _redacted(value: Any, redact: Callable[[str], str]) -> Any:
    if isinstance(value, (list, tuple)):
        return [_redacted(word, redact) for word in value]
    return redact(value) if isinstance(value, str) else value


def _line(entry: dict[str, Any]) -> str:
    return json.dumps({key: value for key, value in entry.items() if value is not None}, separators=(",", ":")) + "\n"
