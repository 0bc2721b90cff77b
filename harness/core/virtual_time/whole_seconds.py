"""The times that lack a fraction only because the cluster's clock told them.

`isoformat()` leaves out a fraction that is zero, and the API refuses such a time in a Lease or an Event. In wall time
that happens once in a million; on the cluster's clock, nearly always. So the API takes a time with no fraction if
`isoformat()` has lately written it. One from a format that never has a fraction is refused, as it would be for real.
"""

from __future__ import annotations

import re
from collections import deque

_UP_TO_SECONDS = len("2025-01-01T00:00:00")
_written: deque[str] = deque(maxlen=256)


def note(text: str) -> None:
    _written.append(text[:_UP_TO_SECONDS])


def note_all(document: str) -> None:
    _written.extend(re.findall(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?!\.)", document))


def with_lost_fraction(text: str) -> str:
    seconds, rest = text[:_UP_TO_SECONDS], text[_UP_TO_SECONDS:]
    return f"{seconds}.000000{rest}" if seconds in _written and not rest.startswith(".") else text


def forget() -> None:
    _written.clear()
