"""Scripts that say what the containers of an image do."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple, TypedDict, Unpack

from harness.agent.moments import NEVER, SECOND
from harness.agent.runtime.interface import KILLED
from harness.core.clock import Duration, seconds
from harness.core.errors import suggestion
from harness.model.objects import Object

Lines = str | Mapping[Duration, str] | Iterable[str | tuple[Duration, str]]
"""Text, lines, or lines with the time after the container's start at which they are written."""
TimedLines = tuple[tuple[float, str], ...]

_HOST = r"([a-zA-Z0-9.-]+|\[[0-9a-fA-F:]+\])(:[0-9]+)?"
_FOLDER = r"[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*"
_REFERENCE = rf"({_HOST}/)?{_FOLDER}(/{_FOLDER})*(:\w[\w.-]{{0,127}})?(@[a-z0-9]+:[0-9a-fA-F]+)?"


class ImageOptions(TypedDict, total=False):
    """The keyword arguments of `cluster.image`."""

    starts_in: Duration
    ready_after: Duration
    runs_for: Duration | None
    hangs_after: Duration | None
    exit_code: int | None
    oom: bool
    stops_in: Duration
    pull_error: bool | str
    logs: Lines | Callable[[Object], Lines] | None
    runs: Callable[[], object] | str | None


class ImageScript(NamedTuple):
    """What the containers of an image do. Lengths are in microseconds."""

    starts_in: float = 0
    ready_after: float = 0
    runs_for: float | None = None  # `None`: at once for a container with work to finish, and never for the rest.
    hangs_after: float = NEVER
    stops_in: float = 0
    exit_code: int = 0
    oom: bool = False
    pull_error: bool | str = False
    logs: TimedLines | Callable[[Object], Lines] = ()
    runs: Callable[[], object] | str | None = None

    def lines(self, pod: Object) -> TimedLines:
        return timed_lines(self.logs(pod)) if callable(self.logs) else self.logs


UNSCRIPTED = ImageScript()


class Images:
    """The scripts of one cluster, each with the glob of its images. The last match wins."""

    def __init__(self) -> None:
        self.scripts: list[tuple[str, ImageScript]] = []
        self._unused: dict[str, None] = {}  # The globs that have yet to match a container that starts.

    def add(self, glob: str, **options: Unpack[ImageOptions]) -> None:
        if not isinstance(glob, str) or not glob:
            raise TypeError(f'an image is given as a glob, such as "nginx:*", got {glob!r}')
        self.scripts.append((glob, _script(options)))
        self._unused[glob] = None

    def script_to_start(self, image: str) -> ImageScript:
        """As `script_for`, but points out a glob that misses only for want of the tag or the registry."""
        script = self.script_for(image)
        for glob in list(self._unused):
            if fnmatchcase(image, glob):
                del self._unused[glob]
            elif script is UNSCRIPTED and (meant := _likely_meant(glob, image)):
                del self._unused[glob]
                problem = f'cluster.image("{glob}") does not match "{image}", as a glob must cover the whole image'
                warnings.warn(f'{problem}; did you mean "{meant}"?', stacklevel=2)
        return script

    def hint(self) -> str:
        """For a wait that times out: the code that no container has run."""
        idle = [glob for glob, script in dict(self.scripts).items() if script.runs and glob in self._unused]
        cause = "no container of such an image has started since that call"
        return "\n".join(f'the code of cluster.image("{glob}") has not run, as {cause}' for glob in idle)

    def script_for(self, image: str) -> ImageScript:
        for glob, script in reversed(self.scripts):
            if fnmatchcase(image, glob):
                return script
        return UNSCRIPTED


@lru_cache(maxsize=1024)
def name_problem(image: str) -> str | None:
    """Why a container runtime could not even ask for this image."""
    if not image or re.fullmatch(_REFERENCE, image, re.ASCII):
        return None
    cause = f'couldn\'t parse image name "{image}": invalid reference format'
    if (repository := _repository(image)) != repository.lower():
        cause += f": repository name ({repository}) must be lowercase"
    return f'Failed to apply default image tag "{image}": {cause}'


def _repository(image: str) -> str:
    """What a malformed name has between its registry and its tag."""
    first, slash, rest = image.partition("/")
    if not slash:
        return f"library/{image}".partition(":")[0]
    is_registry = first == "localhost" or "." in first or ":" in first or first != first.lower()
    return (rest if is_registry else image).partition(":")[0]


def _likely_meant(glob: str, image: str) -> str | None:
    return next((it for it in (f"{glob}:*", f"*/{glob}", f"*/{glob}:*") if fnmatchcase(image, it)), None)


def check_exit_code(code: object) -> int:
    if type(code) is not int or not 0 <= code <= 255:
        raise ValueError(f"exit_code must be a whole number from 0 to 255, got {code!r}")
    return code


def timed_lines(lines: Lines) -> TimedLines:
    """Each line with its delay, in order. A line without a time follows the one before it."""
    if isinstance(lines, bytes) or not isinstance(lines, Iterable):
        raise TypeError(f"logs are text, a list of lines or of (time, line) pairs, or a dict by time; got {lines!r}")
    entries: Iterable[str | tuple[Duration, str]]
    if isinstance(lines, str):
        entries = [lines] if lines else []
    else:
        entries = lines.items() if isinstance(lines, Mapping) else lines
    timed: list[tuple[float, str]] = []
    delay = 0.0
    for entry in entries:
        text: object = entry
        if isinstance(entry, (tuple, list)) and len(entry) == 2:
            delay = _length("the time of a log line", entry[0])
            text = entry[1]
        if not isinstance(text, str):
            raise TypeError(f"a log line is text or a (time, text) pair, got {entry!r}")
        timed += [(delay, line) for line in text.removesuffix("\n").split("\n")]
    return tuple(sorted(timed, key=lambda pair: pair[0]))


def _script(options: ImageOptions) -> ImageScript:
    for name in options:
        if name not in ImageScript._fields:
            raise TypeError(f'an image script has no option "{name}"{suggestion(name, ImageScript._fields)}')
    runs = options.get("runs")
    for name in ("runs_for", "exit_code", "oom", "stops_in", "logs"):
        if runs is not None and name in options:
            raise TypeError(f"{name}= can't go with runs=, as the code itself decides what it writes and how it ends")
    oom = options.get("oom", False)
    code = options.get("exit_code")
    pull_error = options.get("pull_error", False)
    if not isinstance(oom, bool) or not isinstance(pull_error, (bool, str)):
        raise TypeError(f"oom is a bool, and pull_error a bool or a message; got {oom!r} and {pull_error!r}")
    runs_for = options.get("runs_for")
    hangs_after = options.get("hangs_after")
    logs = options.get("logs")
    if runs_for is None and (oom or code is not None):
        runs_for = 0
    if code is None:
        code = KILLED if oom else 0
    if logs is None:
        logs = ()
    return ImageScript(
        starts_in=_length("starts_in", options.get("starts_in", 0)),
        ready_after=_length("ready_after", options.get("ready_after", 0)),
        runs_for=None if runs_for is None else _length("runs_for", runs_for),
        hangs_after=NEVER if hangs_after is None else _length("hangs_after", hangs_after),
        stops_in=_length("stops_in", options.get("stops_in", 0)),
        exit_code=check_exit_code(code),
        oom=oom,
        pull_error=pull_error,
        logs=logs if callable(logs) else timed_lines(logs),
        runs=runs,
    )


def _length(name: str, duration: Duration) -> float:
    try:
        return NEVER if duration == NEVER else round(seconds(duration) * SECOND)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from None
