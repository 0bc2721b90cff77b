"""`semver()`. A value is its text without the build, which no comparison looks at."""

from __future__ import annotations

import re
from typing import Any

from harness.api.cel.errors import EvaluationError
from harness.api.cel.functions.registry import comparable, function, succeeds

SEMVER = "kubernetes.Semver"
_NUMBER = "(?:0|[1-9][0-9]{0,18})"
_LABEL = f"(?:{_NUMBER}|[0-9]*[a-zA-Z-][0-9a-zA-Z-]*)"
_VERSION = re.compile(
    rf"({_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_LABEL}(?:\.{_LABEL})*)?)(?:\+[0-9a-zA-Z-]+(?:\.[0-9a-zA-Z-]+)*)?"
)


@function("semver(string)", SEMVER)
@function("semver(string, bool)", SEMVER)
def _semver(text: str, normalize: bool = False) -> str:
    """To normalize is to drop a `v` and leading zeros, and to fill in a missing minor and patch."""
    if normalize:
        parts = [re.sub("^0+(?=[0-9])", "", part) for part in text.removeprefix("v").split(".", 2)]
        text = ".".join([*parts, "0", "0"][:3])
    found = _VERSION.fullmatch(text)
    if found is None:
        raise EvaluationError(f'"{text}" is not a version of the form Major.Minor.Patch')
    return found[1]


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.partition("-")[0].split(".")]


def _precedence(version: str) -> tuple[Any, ...]:
    """A release follows its pre-releases. Among their labels, numbers come before words."""
    pre_release = version.partition("-")[2]
    labels = [(0, int(label)) if label.isdigit() else (1, label) for label in pre_release.split(".")]
    return _numbers(version), not pre_release, labels


function("isSemver(string)", "bool")(succeeds(_semver))
function("isSemver(string, bool)", "bool")(succeeds(_semver))
function("major()", "int", on=SEMVER)(lambda version: _numbers(version)[0])
function("minor()", "int", on=SEMVER)(lambda version: _numbers(version)[1])
function("patch()", "int", on=SEMVER)(lambda version: _numbers(version)[2])
comparable(SEMVER, _precedence)
