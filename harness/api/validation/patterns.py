"""The regular expressions of schemas and of CEL. They run on RE2, which has Go's syntax and never backtracks."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import Any


def matches(pattern: str, text: str) -> bool:
    """Whether the pattern is found anywhere in the text."""
    return _compiled(pattern).search(_utf8(text)) is not None


def find_all(pattern: str, text: str) -> Iterator[str]:
    """Each match in turn. As in Go, an empty one right after another does not count."""
    data, end = _utf8(text), -1
    for found in _compiled(pattern).finditer(data):
        is_inside_a_character = found.end() < len(data) and 0x80 <= data[found.end()] < 0xC0
        if found.end() > end and not is_inside_a_character:
            yield found[0].decode(errors="replace")
        end = found.end()


def syntax_error(pattern: str) -> str | None:
    """What is wrong with a pattern, in Go's words."""
    import re2

    try:
        _compiled(pattern)
    except re2.error as error:
        problem, _, fragment = error.args[0].decode(errors="replace").partition(": ")
        problem = _GO_WORDING.get(problem, problem)
        return f"{problem}: `{fragment}`"
    return None


_GO_WORDING = {
    "missing )": "missing closing )",
    "trailing \\": "trailing backslash at end of expression",
    "missing ]": "missing closing ]",
    "invalid perl operator": "invalid or unsupported Perl syntax",
    "no argument for repetition operator": "missing argument to repetition operator",
    "bad repetition operator": "invalid nested repetition operator",
    "invalid repetition size": "invalid repeat count",
    "invalid named capture group": "invalid named capture",
}


@lru_cache(maxsize=512)
def _compiled(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.max_mem = 64 << 20  # The default is too little for `\p{L}{1,1000}`, which Go takes.
    return re2.compile(_utf8(pattern), options)


def _utf8(text: str) -> bytes:
    """JSON can hold half a surrogate pair, which UTF-8 can't."""
    return text.encode(errors="replace")
