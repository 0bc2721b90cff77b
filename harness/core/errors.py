"""The harness's exceptions.

A `Failure` is something that also goes wrong in a real cluster, so components catch it and retry. Every other
exception is a mistake in the test, and no component catches it.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from http import HTTPStatus
from typing import Any

_REASONS = {
    400: "BadRequest",
    401: "Unauthorized",
    403: "Forbidden",
    404: "NotFound",
    405: "MethodNotAllowed",
    406: "NotAcceptable",
    409: "Conflict",
    410: "Expired",
    413: "RequestEntityTooLarge",
    415: "UnsupportedMediaType",
    422: "Invalid",
    429: "TooManyRequests",
    500: "InternalError",
    501: "NotImplemented",
    503: "ServiceUnavailable",
    504: "Timeout",
}
_NO_RESPONSE = "the server was unable to return a response in the time allotted"


class Failure(Exception):
    """A step went wrong in a way that a component must survive."""

    takes_effect = False
    """Whether a step that is scripted with this is done all the same."""


class PluginError(Failure):
    """A plugin or a scripted step failed."""


class ScriptedException(PluginError):
    """Carries a foreign exception that a test scripted, so that components treat it as any other failure."""

    def __init__(self, original: BaseException, *, takes_effect: bool = False) -> None:
        super().__init__(str(original) or type(original).__name__)
        self.original = original
        self.takes_effect = takes_effect


class ApiError(Failure):
    """An error answer of the API server. `reason` and `message` default to the usual ones for `code`."""

    def __init__(
        self,
        code: int,
        message: str | None = None,
        *,
        reason: str | None = None,
        details: Mapping[str, Any] | None = None,
        retry_after: int | None = None,
    ) -> None:
        if not isinstance(code, int) or not 400 <= code <= 599:
            raise ValueError(f"ApiError takes an HTTP error code from 400 to 599 first, got {code!r}")
        self.code = code
        self.reason = _REASONS.get(code, "") if reason is None else reason
        self.message = message or next((status.phrase for status in HTTPStatus if status == code), "error")
        self.details = dict(details or {})
        self.has_own_message = bool(message)
        self.has_own_reason = reason is not None
        if retry_after is not None:
            self.details["retryAfterSeconds"] = retry_after
        super().__init__(self.message)

    def __str__(self) -> str:
        return f"{self.code} {self.reason}".rstrip() + f": {self.message}"

    def __reduce__(self) -> tuple[Any, ...]:
        return Exception.__new__, (type(self), *self.args), vars(self)

    def to_status(self) -> dict[str, Any]:
        """The `Status` object that a client receives."""
        status = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure", "message": self.message}
        optional = {"reason": self.reason, "details": self.details, "code": self.code}
        return status | {key: value for key, value in optional.items() if value}


class NotFound(ApiError):
    """No such object."""

    def __init__(self, message: str | None = None, *, details: Mapping[str, Any] | None = None) -> None:
        super().__init__(404, message, details=details)


class LostResponse(ApiError):
    """Scripts a request that takes effect, after which its caller is told that it timed out."""

    takes_effect = True

    def __init__(self, message: str = _NO_RESPONSE) -> None:
        super().__init__(504, message)
        self.has_own_message = message != _NO_RESPONSE


class Throttled(ApiError):
    """The server is too busy to look at a request. It says so in plain text, and not with a `Status`."""

    def __init__(self) -> None:
        super().__init__(429, "Too many requests, please try again later.")


class ConfigError(ValueError):
    """A scheduler configuration, a descheduler policy or a plugin's arguments are invalid."""


class ManifestError(ValueError):
    """A file or a text can't be read as Kubernetes objects."""


class Unsupported(NotImplementedError):
    """Real Kubernetes does this, and the harness does not."""


class NotSettled(RuntimeError):
    """The cluster keeps working without the clock moving."""


class WaitTimeout(AssertionError, TimeoutError):
    """What the test waited for did not come true in time."""


class TimeBudgetExceeded(BaseException):
    """Code slept for more virtual time than `freeze_time` allows. Retry loops that catch `Exception` miss this."""


class Stuck(RuntimeError):
    """A program, or a test in frozen time, can't go on: it spins, or waits for something that will never come."""


class Stopped(BaseException):
    """Raised where a program's plain code waits, once it is told to stop. `except Exception` misses this."""


class UnhandledAction(AssertionError):
    """A fake that must answer had no reactor for an action."""


class NotSimulatedWarning(UserWarning):
    """Something was stored that would change the outcome in a real cluster, and has no effect here."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The tail `; did you mean "x"?` for an error message, or nothing if no choice is close."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), by_lower, n=1)
    return f'; did you mean "{by_lower[close[0]]}"?' if close else ""
