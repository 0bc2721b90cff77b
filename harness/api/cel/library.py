"""Google's `cel-expr-python`, which has no build for the newest Python. All else in the harness works without it."""

from harness.core.errors import Unsupported

try:
    from cel_expr_python import cel
except ModuleNotFoundError as error:
    raise Unsupported(
        "this object has CEL expressions, and the library that evaluates them, cel-expr-python, is not installed. "
        "kube-harness installs it only on Python 3.11 to 3.14, as it has no build for a later one."
    ) from error

__all__ = ["cel"]
