"""`Batch`: runs scenarios one after another for the command line, and keeps what it was asked to write."""

from __future__ import annotations

import json
import re
import shlex
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from harness.cli.inputs import source
from harness.cli.output import progress, say
from harness.cluster import Cluster, wiring_of
from harness.core.errors import ConfigError, ManifestError, suggestion
from harness.model.documents import parse_documents
from harness.report.action_log import action_lines
from harness.report.timeline import timeline_data
from harness.scenario import Scenario, read_scenarios
from harness.scenario.scenario import SUFFIXES

_VERDICTS = {"passed": ("PASS", "green"), "failed": ("FAIL", "red"), "error": ("ERROR", "red")}


class Result(NamedTuple):
    """How one scenario ended under one seed."""

    file: str
    name: str
    seed: int | None
    outcome: str
    """`passed`, `failed` for an expectation, or `error` for bad input."""
    message: str
    seconds: float
    values: dict[str, Any]
    """Those of its case of a matrix."""


def find_scenarios(paths: Sequence[str], settings: Sequence[str]) -> list[tuple[str, Scenario]]:
    """Each scenario with its file. All are read here, so that bad input is found before any of them runs."""
    values = _values(settings)
    files = [file for path in paths for file in _files(path)]
    found = [(file, scenario) for file in files for scenario in read_scenarios(source(file), values=values)]
    known = {name for _, scenario in found for name in scenario.values}
    for name in values:
        if name not in known:
            raise ManifestError(f'--set: no matrix has "{name}"{suggestion(name, sorted(known))}')
    return found


def _values(settings: Sequence[str]) -> Mapping[str, list[Any]]:
    values: dict[str, list[Any]] = {}
    for setting in settings:
        name, _, text = setting.partition("=")
        documents = parse_documents(f"value: {text}", f"--set {setting}")
        if not text.strip():
            raise ManifestError(f"--set {setting}: expected NAME=VALUE")
        value = documents[0].content["value"]
        is_respelt = type(value) in (int, float) and str(value) != text  # As the version 1.30 would be.
        values.setdefault(name, []).append(text if is_respelt else value)
    return values


def _setting(name: str, value: Any) -> str:
    """The option that `_values` reads back as this value."""
    is_word = isinstance(value, str) and re.fullmatch(r"\w[\w./=-]*", value)
    is_plain = is_word and _values([f"{name}={value}"])[name] == [value]
    text = value if is_plain else json.dumps(value, ensure_ascii=False)
    return f"--set {shlex.quote(f'{name}={text}')}"


def _files(path: str) -> Iterator[str]:
    if path == "-" or not Path(path).is_dir():
        yield path
        return
    found = [file for file in sorted(Path(path).rglob("*.scenario.*")) if file.name.endswith(SUFFIXES)]
    visible = [file for file in found if not any(part.startswith(".") for part in file.relative_to(path).parts)]
    if not visible:
        raise ManifestError(f"{path}: the folder has no *.scenario.yaml file")
    yield from map(str, visible)


class Batch:
    """The runs of one `kube-harness run`: their results, and the logs and timelines that were asked for."""

    def __init__(self, *, keeps_actions: bool, keeps_timelines: bool, is_quiet: bool) -> None:
        self.results: list[Result] = []
        self.action_lines: list[str] = []
        self.timelines: list[dict[str, Any]] = []
        self._keeps_actions = keeps_actions
        self._keeps_timelines = keeps_timelines
        self._is_quiet = is_quiet

    def run(self, scenarios: Sequence[tuple[str, Scenario]], seeds: Sequence[int | None]) -> None:
        with progress("running", len(scenarios) * len(seeds)) as begin:
            for file, scenario in scenarios:
                results = []
                for seed in seeds:
                    begin(scenario.name)
                    results.append(self._run_one(file, scenario, seed, is_one_of_many=len(seeds) > 1))
                self.results += results
                if not self._is_quiet:
                    _announce(results)
        if not self._is_quiet:
            totals = self.totals()
            errors = f", {totals['error']} with bad input" if totals["error"] else ""
            say(f"{totals['passed']} passed, {totals['failed']} failed{errors}")

    def totals(self) -> dict[str, int]:
        return {outcome: sum(result.outcome == outcome for result in self.results) for outcome in _VERDICTS}

    def _run_one(self, file: str, scenario: Scenario, seed: int | None, *, is_one_of_many: bool) -> Result:
        made: list[Cluster] = []

        def make_cluster(**arguments: Any) -> Cluster:
            made.append(Cluster(**arguments))
            return made[0]

        outcome, message = "passed", ""
        started = perf_counter()
        try:
            scenario.run(seed, make_cluster)
        except AssertionError as error:
            outcome, message = "failed", str(error)
        except (ManifestError, ConfigError) as error:
            outcome, message = "error", str(error)
        seconds = round(perf_counter() - started, 4)
        for cluster in made:
            cluster.close()
            seed = cluster.seed
            api = wiring_of(cluster).api
            if self._keeps_actions:
                self.action_lines += action_lines(api, scenario.name)
            if self._keeps_timelines:
                title = f"{scenario.name} (seed {seed})" if is_one_of_many else scenario.name
                self.timelines.append(timeline_data(api, title, message, file=file))
        return Result(file, scenario.name, seed, outcome, message, seconds, scenario.values)


def _announce(results: Sequence[Result]) -> None:
    """One scenario's verdict. Of several seeds that fail, the first stands for all."""
    failures = [result for result in results if result.outcome != "passed"]
    first = (failures or results)[0]
    verdict, colour = _VERDICTS[first.outcome]
    if len(results) == 1:
        details = first.file
    elif failures:
        details = f"{first.file}, {len(failures)} of {len(results)} seeds failed"
    else:
        details = f"{first.file}, {len(results)} seeds"
    say(f"{first.name}  ({details})", verdict=verdict, colour=colour)
    if failures:
        say(textwrap.indent(first.message, "      "))
    if len(failures) > 1:
        say(f"      failed seeds: {', '.join(str(result.seed) for result in failures)}")
    if first.outcome == "failed":
        settings = "".join(f" {_setting(name, value)}" for name, value in first.values.items())
        say(f"      replay: kube-harness run {shlex.quote(first.file)} --seed {first.seed}{settings}")
