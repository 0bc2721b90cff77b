"""The step `refused`, which passes only if the cluster turns another step down."""

from __future__ import annotations

from collections.abc import Callable
from fnmatch import fnmatchcase

from harness.agent import DrainError
from harness.core.errors import ApiError
from harness.model.frozen import Json
from harness.scenario.shapes import TEXT

REFUSABLE = ("apply", "helm", "kustomize", "patch", "delete", "add_nodes", "drain", "replace_nodes")
CLAIMS = {
    "message": TEXT | {"description": "Part of the refusal, as a glob"},
    "code": {"type": "integer", "minimum": 400, "maximum": 599},
}


def step_of(spec: Json) -> str:
    names = [key for key in spec if key not in CLAIMS]
    if len(names) != 1:
        raise ValueError(f"refused takes one step, of {', '.join(REFUSABLE)}; this has {' and '.join(names) or 'none'}")
    if "code" in spec and names[0] in ("drain", "replace_nodes"):
        raise ValueError(f"{names[0]} is not refused with a code; say what holds it up with message")
    return names[0]


def expect_refusal(attempt: Callable[[], object], spec: Json) -> None:
    """Only the server's refusal counts, or a drain that can't be done. A mistake in the step is still bad input."""
    name = step_of(spec)
    try:
        attempt()
    except (ApiError, DrainError) as error:
        said = str(error)
        code = error.code if isinstance(error, ApiError) else None
    else:
        raise AssertionError(f"expected {name} to be refused, but it was done")
    if "code" in spec and spec["code"] != code:
        raise AssertionError(f"expected {name} to be refused with {spec['code']}, found {said}")
    if "message" in spec and spec["message"] not in said and not fnmatchcase(said, f"*{spec['message']}*"):
        raise AssertionError(f'expected {name} to be refused for "{spec["message"]}", found {said}')
    if code == 404 and not spec.keys() & CLAIMS.keys():
        raise AssertionError(f"{name} failed only for something missing; if you mean that, add code: 404\n{said}")
