"""`Scenario`: reading a scenario, and running its steps."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import make
from harness.agent import DrainError
from harness.cluster import Cluster, wiring_of
from harness.core.clock import parse_time
from harness.core.errors import ApiError, ConfigError, Failure, ManifestError, NotSettled, Unsupported
from harness.model.manifests import Manifest, Source, read_documents
from harness.scenario import inputs
from harness.scenario.checking import check
from harness.scenario.definition import API_VERSION, SCENARIO
from harness.scenario.expectations import UnmetExpectation, each
from harness.scenario.misspellings import check_names
from harness.scenario.nodes import node_manifests
from harness.scenario.stage import Stage
from harness.scenario.steps import STEPS

SUFFIXES = (".scenario.yaml", ".scenario.yml")
_LONGEST_TITLE = 100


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


class Scenario:
    """A scenario that was read and found well-formed, with the files that it names. `read_scenarios` makes them."""

    def __init__(self, document: Manifest) -> None:
        _check_version(document)
        check(document, SCENARIO)
        file = Path(document.document.name if document.document else "scenario")
        self.name: str = document.content.get("name") or file.name.partition(".")[0]
        self._document = document
        self._arguments = dict(document.content.get("cluster", {}))
        self._nodes: list[make.Manifest] = []
        if "nodes" in self._arguments:
            with _located_at(document["cluster"]["nodes"]):
                self._nodes = node_manifests(self._arguments.pop("nodes"))
        for key, read in (("scheduler_config", inputs.configuration), ("descheduler_policy", inputs.policy)):
            if key in self._arguments:
                self._arguments[key] = read(document["cluster"][key], file.parent)
        self._steps = [_prepared(step, file.parent) for step in each(document["steps"])]

    def run(self, seed: int | None = None, cluster_factory: Callable[..., Cluster] = Cluster) -> Cluster:
        """Run the steps on a new cluster, and return it. `seed` replaces the scenario's own.

        A failed expectation raises `AssertionError`, and a step that can't be done `ManifestError`.
        """
        arguments = self._arguments if seed is None else {**self._arguments, "seed": seed}
        if arguments.get("start", "now") != "now":
            arguments = {**arguments, "start": parse_time(arguments["start"])}
        with _located_at(self._document["cluster"] if "cluster" in self._document.content else self._document):
            stage = Stage(cluster_factory(**arguments))
            stage.cluster.apply(self._nodes)
        runtime = wiring_of(stage.cluster).runtime
        scripted_by: dict[object, Manifest] = {}
        for step in self._steps:
            with _located_at(step.source, stage.violations):
                runtime.log.mark(step.title)
                STEPS[step.name].perform(stage, step.argument)
                stage.cluster.settle()
                runtime.verify(excused=runtime.reactors.chains)
            for chain in runtime.reactors.chains:
                scripted_by.setdefault(chain, step.source)
        for script, source in scripted_by.items():
            with _located_at(source):
                runtime.verify(excused=[chain for chain in runtime.reactors.chains if chain is not script])
        for step in self._steps:
            if step.name in ("expect", "always", "run_until"):
                check_names(stage.cluster, step.source)
        return stage.cluster

    def __repr__(self) -> str:
        return f"<Scenario {self.name!r}>"


def read_scenarios(source: str | os.PathLike[str] | Source) -> list[Scenario]:
    """The scenarios of a file or a text, one for each YAML document. Raises `ManifestError` or `ConfigError`."""
    scenarios = [Scenario(document) for document in read_documents(source)]
    if not scenarios:
        raise ManifestError(f"{source if isinstance(source, os.PathLike) else 'the input'} holds no scenario")
    return scenarios


def _prepared(step: Manifest, folder: Path) -> _Step:
    (name,) = step.content
    try:
        return _Step(name, step[name], STEPS[name].prepare(step[name], folder))
    except (ManifestError, ConfigError):
        raise  # It names the file that is at fault, which may be another.
    except ValueError as error:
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


@contextmanager
def _located_at(source: Manifest, violations: Sequence[str] = ()) -> Iterator[None]:
    """Put the line of the scenario before whatever goes wrong, and sort it into a failure or bad input."""
    try:
        yield
    except UnmetExpectation as error:
        raise AssertionError(str(error)) from None
    except (AssertionError, NotSettled, DrainError) as error:
        raise AssertionError("\n".join([source.explain(str(error)), *violations[:1]])) from None
    except (Failure, Unsupported, ValueError, TypeError) as error:
        message = error.message if isinstance(error, ApiError) else str(error)
        is_located = source.document is not None and message.startswith(f"{source.document.name}:")
        kind = ConfigError if isinstance(error, ConfigError) else ManifestError
        raise kind(message if is_located else source.explain(message)) from error
