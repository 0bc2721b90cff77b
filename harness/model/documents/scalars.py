"""What an unquoted YAML scalar means to kubectl.

That is neither YAML 1.1 nor 1.2: `y` and `on` are true, `0644` is octal, `1e8` is a whole number, and `1:30` and
timestamps are text.
"""

from __future__ import annotations

import math
import re
from functools import lru_cache

Scalar = str | int | float | bool | None


def _spellings(words: str, value: Scalar) -> dict[str, Scalar]:
    return {spelling: value for word in words.split() for spelling in (word, word.capitalize(), word.upper())}


_WORDS = {
    "": None,
    **_spellings("~ null", None),
    **_spellings("y yes on true", True),
    **_spellings("n no off false", False),
}
# Other templates, such as those of Prometheus's alerts, are meant to reach the cluster.
_HELM_TEMPLATE = re.compile(r"\{\{[^}]*(?<![\w)])\.(Values|Release|Chart)\.")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_INTEGER = re.compile(
    r"[-+]?(?:(?P<octal>0[0-7]*)|[1-9][0-9]{0,19}|0[xX][0-9a-fA-F]{1,16}|0[oO][0-7]{1,22}|0[bB][01]{1,64})"
)
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


@lru_cache(maxsize=16384)
def resolve(text: str) -> Scalar:
    """Raises `ValueError` for the numbers that JSON lacks, and for Helm's templates."""
    if text in _WORDS:
        return _WORDS[text]
    if "{{" in text and _HELM_TEMPLATE.search(text):
        raise ValueError("an unrendered template")
    if text[0] not in "+-.0123456789":
        return text
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(f"{text} is not a number that Kubernetes can hold; quote it if it is text")
    digits = text if text[0] == "." else text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        return int(digits, 8 if integer["octal"] else 0)
    if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)):
        return json_number(digits)
    return text


def json_number(text: str) -> int | float:
    """A float without a fraction is a whole number, since JSON is all that the server sees."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 1e21 else number


def as_key(value: Scalar) -> str:
    if value is None:
        raise ValueError("a key is empty or null")
    return str(value).lower() if isinstance(value, bool) else str(value)
