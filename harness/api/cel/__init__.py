"""The Common Expression Language as Kubernetes 1.34 speaks it, for rules in definitions and for admission.

Google's `cel-expr-python` parses, checks and evaluates. This package makes that plain CEL into Kubernetes' dialect:

1. `checker` compiles the text against types that come from a schema, and `literals` and `cost` add Kubernetes' checks.
2. `rewriting` changes the checked tree where the library and Kubernetes differ, and points it at `functions`.
3. `program` evaluates the tree. Objects are plain maps by then, so all programs share one runtime.

Loading it takes longer than most tests do, so import it inside the function that needs it, never at a module's top.
"""

from harness.api.cel.admission import AdmissionScope
from harness.api.cel.compiling import compile_expression
from harness.api.cel.errors import CannotEvaluate, CompileError, EvaluationError
from harness.api.cel.types import MAX_REQUEST_SIZE, Type, is_identifier, optional_of, schema_type
from harness.api.cel.values import Variables

__all__ = [
    "MAX_REQUEST_SIZE",
    "AdmissionScope",
    "CannotEvaluate",
    "CompileError",
    "EvaluationError",
    "Type",
    "Variables",
    "compile_expression",
    "is_identifier",
    "optional_of",
    "schema_type",
]
