"""`Status`: a plugin's answer."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum

from harness.core.clock import Duration, seconds
from harness.core.errors import PluginError


class Code(Enum):
    """How a plugin's call ended, in the scheduling framework's terms."""

    SUCCESS = "Success"
    ERROR = "Error"
    UNSCHEDULABLE = "Unschedulable"
    UNRESOLVABLE = "UnschedulableAndUnresolvable"
    WAIT = "Wait"
    SKIP = "Skip"


@dataclass(frozen=True, slots=True)
class Status:
    """What a plugin or a reactor answers at an extension point. Make one with the class methods."""

    code: Code = Code.SUCCESS
    reasons: tuple[str, ...] = ()
    err: BaseException | None = None
    timeout: float = 0

    @classmethod
    def success(cls) -> Status:
        return SUCCESS

    @classmethod
    def unschedulable(cls, *reasons: str) -> Status:
        """A refusal that preempting other pods might lift."""
        return cls(Code.UNSCHEDULABLE, reasons)

    @classmethod
    def unresolvable(cls, *reasons: str) -> Status:
        """A refusal that preemption can't lift."""
        return cls(Code.UNRESOLVABLE, reasons)

    @classmethod
    def error(cls, err: BaseException | str) -> Status:
        """The plugin itself failed."""
        return cls(Code.ERROR, (str(err),), PluginError(err) if isinstance(err, str) else err)

    @classmethod
    def skip(cls) -> Status:
        """At `pre_filter` or `pre_score`: this plugin has nothing to say about this pod."""
        return cls(Code.SKIP)

    @classmethod
    def wait(cls, timeout: Duration) -> Status:
        """At `permit`: hold the pod until it is allowed or rejected, for `timeout` at most."""
        return cls(Code.WAIT, timeout=seconds(timeout))

    @property
    def ok(self) -> bool:
        """Whether the work may go on."""
        return self.code is Code.SUCCESS or self.code is Code.SKIP

    @property
    def message(self) -> str:
        return ", ".join(self.reasons)

    def __str__(self) -> str:
        return self.message or self.code.value


SUCCESS = Status()
