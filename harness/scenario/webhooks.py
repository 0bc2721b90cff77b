"""The step `webhook`, whose handler is named as text."""

from __future__ import annotations

import runpy
from importlib import import_module
from pathlib import Path

from harness.core.errors import suggestion
from harness.model.manifests import Manifest
from harness.scenario.programs import located
from harness.scenario.shapes import TEXT, record
from harness.scenario.stage import Stage

SHAPE = record("name", "handler", name=TEXT, handler=TEXT | {"description": "module:function, or file.py:function"})


def arguments(argument: Manifest, folder: Path) -> tuple[str, str, str]:
    """The webhook's name, the file or module, and the function."""
    text = argument.content["handler"]
    where, _, function = located(text, folder).rpartition(":")
    if not where or not function.isidentifier():
        raise ValueError(f'a handler is "module:function" or "file.py:function", got "{text}"')
    if where.endswith(".py") and not Path(where).is_file():
        raise ValueError(f"there is no file {where}")
    return argument.content["name"], where, function


def serve(stage: Stage, handler: tuple[str, str, str]) -> None:
    name, where, function = handler
    try:
        names = runpy.run_path(where) if where.endswith(".py") else vars(import_module(where))
    except ModuleNotFoundError as error:
        raise ValueError(f"{where} can't be imported: {error}") from None
    if function not in names:
        raise ValueError(f'{where} has no function "{function}"{suggestion(function, names)}')
    stage.cluster.webhook(name, names[function])
