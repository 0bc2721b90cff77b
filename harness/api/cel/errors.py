"""The three ways in which an expression gives no value. A real server has the first two."""

from __future__ import annotations

TOO_COSTLY = "operation cancelled: actual cost limit exceeded"
LONGEST_VALUE = 10_000_000
"""A longer string alone exceeds Kubernetes' limit on the cost of one expression."""


class CompileError(Exception):
    """The expression is malformed or ill-typed, so the object that holds it is refused."""


class EvaluationError(Exception):
    """The expression failed on these values, as with a missing key or a division by zero."""


class CannotEvaluate(Exception):
    """A real server may have an answer, but it is beyond this implementation. The caller must warn."""
