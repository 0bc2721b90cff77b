"""The timeline: one HTML file that needs no network. `page_data` gathers what it shows, and `page/` draws it."""

from __future__ import annotations

import base64
import hashlib
import html
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple

from harness.api import Api
from harness.report.page_data import PageData
from harness.report.redaction import Redactor

_SCRIPTS = ("data.js", "axis.js", "filter.js", "lanes.js", "rows.js", "story.js", "keys.js", "main.js")
_LINES_BEFORE = 3
_LINES_AFTER = 1


class Source(NamedTuple):
    """Where a test failed, or a call that led there."""

    file: str
    line: int
    text: Sequence[str]
    """The lines of the whole file."""


class SweptRun(NamedTuple):
    """One run of a sweep."""

    name: str
    faults: Sequence[str]
    """Each fault that struck, what it means, and where."""
    replay: str


def timeline_data(
    api: Api,
    title: str,
    failure: str = "",
    *,
    file: str = "",
    sources: Sequence[Source] = (),
    sweep: SweptRun | None = None,
) -> dict[str, Any]:
    """All that the page shows of one run, as JSON. `file` is that of a scenario."""
    redact = Redactor(api)
    data = PageData(api, redact).gather() | {"title": redact(title), "failure": redact.failure(failure), "file": file}
    data["sources"] = [_excerpt(source, redact) for source in sources]
    if sweep is not None:
        data["sweep"] = {"name": sweep.name, "faults": list(map(redact, sweep.faults)), "replay": redact(sweep.replay)}
    return data


def _excerpt(source: Source, redact: Redactor) -> dict[str, Any]:
    numbers = range(max(source.line - _LINES_BEFORE, 1), min(source.line + _LINES_AFTER, len(source.text)) + 1)
    lines = [[number, redact(source.text[number - 1].rstrip()), number == source.line] for number in numbers]
    return {"place": f"{source.file}:{source.line}", "lines": [line for line in lines if line[1]]}


def render(runs: list[dict[str, Any]]) -> str:
    """The page for these runs, each from `timeline_data`."""
    page = files(__package__) / "page"
    script = "".join((page / name).read_text("utf-8") for name in _SCRIPTS)
    titles = {run["title"] for run in runs}
    return Template((page / "page.html").read_text("utf-8")).substitute(
        title=html.escape(runs[0]["title"] if len(titles) == 1 else f"{len(runs)} runs"),
        style=(page / "page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" left, no text of the user's can end the element that holds it.
        data=json.dumps(runs, separators=(",", ":")).replace("<", "\\u003c"),
    )
