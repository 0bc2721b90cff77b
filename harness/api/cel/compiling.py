"""The way to a `Program`, and the only one to the library, which has no build for the newest Python."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from harness.api.cel.errors import CannotEvaluate
from harness.api.cel.types import Type

if TYPE_CHECKING:
    from harness.api.cel.program import Program


def compile_expression(
    text: str, variables: Mapping[str, Type], definitions: Iterable[tuple[str, Program]] | None = None
) -> Program:
    """Raises `CompileError` or `CannotEvaluate`. `definitions` are a policy's `variables`, in their order."""
    if not _has_library():
        raise CannotEvaluate("cel-expr-python is not installed, as it has no build for Python 3.15 or later")
    from harness.api.cel.program import compile_program

    return compile_program(text, tuple(variables.items()), None if definitions is None else tuple(definitions))


@cache
def _has_library() -> bool:
    return find_spec("cel_expr_python") is not None
