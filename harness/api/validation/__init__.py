"""Why an object is refused with a 422.

`checks` is the vocabulary, and each other module holds the `Rules` of a family of kinds. They check decoded objects, so
a field has the right type, its default is set, and an empty value that the server drops is absent.
"""

from harness.api.validation.causes import Cause
from harness.api.validation.metadata import Rules

__all__ = ["Cause", "Rules"]
