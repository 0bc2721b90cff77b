"""Sorting what goes wrong in a step into a failure or bad input, and giving it the scenario's line."""

from __future__ import annotations

import contextlib
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.agent import DrainError
from harness.core.errors import ApiError, ConfigError, Failure, ManifestError, Unsupported
from harness.model.manifests import Manifest
from harness.scenario.expectations import UnmetExpectation

_HARNESS = Path(__file__).parents[1]


@contextlib.contextmanager
def located_at(source: Manifest, violations: Sequence[str] = ()) -> Iterator[None]:
    """A failure leaves as an `AssertionError`, and bad input as a `ManifestError` or a `ConfigError`."""
    try:
        yield
    except UnmetExpectation as error:
        raise AssertionError(str(error)) from None
    except Exception as error:
        if any(note.startswith("raised by ") for note in getattr(error, "__notes__", ())):
            raise AssertionError(source.explain(f"a program failed\n{_users_traceback(error)}")) from None
        if isinstance(error, (AssertionError, RuntimeError, DrainError)) and not isinstance(error, Unsupported):
            raise AssertionError("\n".join([source.explain(str(error)), *violations[:1]])) from None
        if isinstance(error, (Failure, Unsupported, ValueError, TypeError)):
            raise _bad_input(source, error) from error
        raise


def _bad_input(source: Manifest, error: Exception) -> ValueError:
    message = error.message if isinstance(error, ApiError) else str(error)
    is_located = source.document is not None and message.startswith(f"{source.document.name}:")
    kind = ConfigError if isinstance(error, ConfigError) else ManifestError
    return kind(message if is_located else source.explain(message))


def _users_traceback(error: Exception) -> str:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame
        for frame in report.stack
        if frame.filename != contextlib.__file__ and not Path(frame.filename).is_relative_to(_HARNESS)
    ]
    return "".join(report.format()).rstrip()
