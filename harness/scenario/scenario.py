"""`Scenario`: reading a scenario, and running its steps."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

from harness import make
from harness.cluster import Cluster, wiring_of
from harness.core.clock import parse_time
from harness.core.errors import ConfigError, ManifestError
from harness.model.frozen import Json
from harness.model.manifests import Manifest, Source, read_documents
from harness.scenario import inputs, matrix
from harness.scenario.checking import check
from harness.scenario.definition import API_VERSION, SCENARIO
from harness.scenario.expectations import each
from harness.scenario.failures import located_at
from harness.scenario.misspellings import check_names
from harness.scenario.node_names import NodeNames
from harness.scenario.nodes import groups_of, node_manifests
from harness.scenario.stage import Stage
from harness.scenario.steps import STEPS

SUFFIXES = (".scenario.yaml", ".scenario.yml")
_LONGEST_TITLE = 100
_ONLY_SCRIPT = ("image", "react", "fake_plugin", "webhook")


@dataclass(frozen=True, slots=True)
class _Step:
    """One step as it was written, and the argument that was prepared from that."""

    name: str
    source: Manifest
    argument: Any

    @property
    def title(self) -> str:
        written = self.source.content
        if self.name in ("apply", "load") and not isinstance(written, str):
            written = ", ".join(
                f"{it.content['kind']} {it.content.get('metadata', {}).get('name', '')}" for it in self.argument
            )
        if written is None:
            return self.name
        text = written if isinstance(written, str) else json.dumps(written, ensure_ascii=False)
        return f"{self.name} {text}".replace('"', "").strip()[:_LONGEST_TITLE]

    def perform(self, stage: Stage) -> None:
        runtime = wiring_of(stage.cluster).runtime
        with located_at(self.source, stage.violations):
            runtime.log.mark(self.title)
            STEPS[self.name].perform(stage, self.argument)
            stage.cluster.settle()
            runtime.verify(excused=runtime.reactors.chains)


class Scenario:
    """A scenario that was read and found well-formed, with the files that it names. `read_scenarios` makes them."""

    def __init__(self, document: Manifest, *, values: Mapping[str, Any] | None = None) -> None:
        _check_version(document)
        self.values: dict[str, Any] = dict(values or {})
        """Those of this case of its matrix."""
        document = matrix.filled(document, self.values)
        check(document, SCENARIO)
        file = Path(document.document.name if document.document else "scenario")
        self.name: str = document.content.get("name") or file.name.partition(".")[0]
        if self.values:
            self.name += f" [{matrix.title(self.values)}]"
        self._document = document
        self._arguments = dict(document.content.get("cluster", {}))
        self._nodes: list[make.Manifest] = []
        self._groups: list[Json] = []
        if "nodes" in self._arguments:
            self._groups = groups_of(self._arguments.pop("nodes"))
            with located_at(document["cluster"]["nodes"]):
                self._nodes = node_manifests(self._groups, NodeNames())
        for key, read in (("scheduler_config", inputs.configuration), ("descheduler_policy", inputs.policy)):
            if key in self._arguments:
                self._arguments[key] = read(document["cluster"][key], file.parent)
        self._steps = [_prepared(step, file.parent) for step in each(document["steps"])]

    def run(self, seed: int | None = None, cluster_factory: Callable[..., Cluster] = Cluster) -> Cluster:
        """Run the steps on a new cluster, and return it. `seed` replaces the scenario's own.

        A failed expectation raises `AssertionError`, and a step that can't be done `ManifestError`.
        """
        stage = self._stage(seed, cluster_factory)
        runtime = wiring_of(stage.cluster).runtime
        scripted_by: dict[object, Manifest] = {}
        for step in self._steps:
            step.perform(stage)
            for chain in runtime.reactors.chains:
                scripted_by.setdefault(chain, step.source)
        for script, source in scripted_by.items():
            with located_at(source):
                runtime.verify(excused=[chain for chain in runtime.reactors.chains if chain is not script])
        for step in self._steps:
            if step.name in ("expect", "always", "run_until"):
                check_names(stage.cluster, step.source)
        return stage.cluster

    def set_up(self, cluster_factory: Callable[..., Cluster], objects: Sequence[Source]) -> Cluster:
        """Run the steps for a cluster whose story goes on, so that a reactor need not have fired yet.

        The objects are loaded after the opening steps that only script, which therefore hold for them too.
        """
        stage = self._stage(None, cluster_factory)
        scripting = list(takewhile(lambda step: step.name in _ONLY_SCRIPT, self._steps))
        for step in scripting:
            step.perform(stage)
        if objects:
            stage.cluster.load(*objects)
            stage.cluster.settle()
        for step in self._steps[len(scripting) :]:
            step.perform(stage)
        return stage.cluster

    def _stage(self, seed: int | None, cluster_factory: Callable[..., Cluster]) -> Stage:
        arguments = self._arguments if seed is None else {**self._arguments, "seed": seed}
        if arguments.get("start", "now") != "now":
            arguments = {**arguments, "start": parse_time(arguments["start"])}
        with located_at(self._document["cluster"] if "cluster" in self._document.content else self._document):
            groups = {group["name"]: group for group in self._groups if "count" in group}
            stage = Stage(cluster_factory(**arguments), groups=groups)
            stage.cluster.apply(self._nodes)
        return stage

    def __repr__(self) -> str:
        return f"<Scenario {self.name!r}>"


def read_scenarios(
    source: str | os.PathLike[str] | Source, *, values: Mapping[str, Sequence[Any]] | None = None
) -> list[Scenario]:
    """The scenarios of a file or a text: one for each YAML document, or for each case of its matrix.

    `values` narrows or replaces those of a matrix, by name. Raises `ManifestError` or `ConfigError`.
    """
    scenarios = [
        _case(document, case) for document in read_documents(source) for case in matrix.cases(document, values or {})
    ]
    if not scenarios:
        raise ManifestError(f"{source if isinstance(source, os.PathLike) else 'the input'} holds no scenario")
    return scenarios


def _case(document: Manifest, values: Mapping[str, Any]) -> Scenario:
    try:
        return Scenario(document, values=values)
    except (ManifestError, ConfigError) as error:
        if not values:
            raise
        kind = ConfigError if isinstance(error, ConfigError) else ManifestError
        raise kind(f"{error} [{matrix.title(values)}]") from None


def _prepared(step: Manifest, folder: Path) -> _Step:
    (name,) = step.content
    try:
        return _Step(name, step[name], STEPS[name].prepare(step[name], folder))
    except (ManifestError, ConfigError):
        raise  # It names the file that is at fault, which may be another.
    except (ValueError, TypeError) as error:
        raise ManifestError(step[name].explain(str(error))) from None


def _check_version(document: Manifest) -> None:
    content = document.content if isinstance(document.content, dict) else {}
    version = str(content.get("apiVersion"))
    kind = content.get("kind")
    if version != API_VERSION and version.startswith("kube-harness/"):
        problem = f"this release reads {API_VERSION}, not {version}; upgrade kube-harness"
        raise ManifestError(document.explain(problem, "apiVersion"))
    if "steps" not in content and version != API_VERSION:
        found = f"a {kind}" if kind else "something else"
        raise ManifestError(document.explain(f"expected a Scenario of {API_VERSION}, found {found}"))
