"""The steps that start programs and act on them, and the Python that a scenario names."""

from __future__ import annotations

from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from harness.cluster import wiring_of
from harness.model.frozen import Json
from harness.model.manifests import Manifest
from harness.scenario.selection import why_no_name
from harness.scenario.shapes import DURATION, FLAG, TEXT, record, short_or
from harness.scenario.stage import Stage

_NAME = TEXT | {"description": "A program's name, as a glob. A container's is NAMESPACE/POD/CONTAINER"}

START = record(
    runs=TEXT | {"description": "module:function, or file.py:function"},
    kopf=TEXT | {"description": "The file of a kopf operator"},
    name=TEXT,
    user=TEXT,
    restarts=FLAG,
)
PROGRAM = short_or("object", record("program", program=_NAME), _NAME)
LAG = record("program", "duration", program=_NAME, duration=DURATION, kind=TEXT)


def located(runs: str, folder: Path) -> str:
    """The file or module that `runs` names is looked for beside the scenario."""
    where, _, function = runs.rpartition(":")
    file = folder / (where if where.endswith(".py") else f"{where.replace('.', '/')}.py")
    return f"{file}:{function}" if where.endswith(".py") or file.is_file() else runs


def start_arguments(argument: Manifest, folder: Path) -> dict[str, Any]:
    """Those of `cluster.start`. The code is found now, and is loaded anew at each start."""
    options = dict(argument.content)
    runs, operator_file = options.pop("runs", None), options.pop("kopf", None)
    if (runs is None) == (operator_file is None):
        raise ValueError("start takes one of runs and kopf")
    try:
        return {**options, "function": _function(runs, operator_file, folder)}
    except (FileNotFoundError, ModuleNotFoundError) as error:
        raise ValueError(str(error)) from None


def _function(runs: str | None, operator_file: str, folder: Path) -> Callable[[], Any]:
    if runs is None:
        from harness.kopf import operator

        return operator(folder / operator_file)
    from harness.programs.containers.entrypoints import entrypoint

    return entrypoint(located(runs, folder))


def verb(name: str) -> Callable[[Stage, str | Json], None]:
    """The step that calls this method of each program that a glob names."""

    def perform(stage: Stage, spec: str | Json) -> None:
        arguments = {"program": spec} if isinstance(spec, str) else dict(spec)
        glob, known = arguments.pop("program"), wiring_of(stage.cluster).look_up("programs.all")
        programs = [program for program in known if fnmatchcase(program.name, glob)]
        if not programs:
            hint = why_no_name("program", glob, [program.name for program in known])
            raise ValueError(f'no program matches "{glob}"{hint}')
        for program in programs:
            getattr(program, name)(**arguments)

    return perform
