"""The files that a container has mounted, and where on this machine each really is.

They are real files in a scratch folder, so that whatever takes a path or a file object works on them. Nothing is
written there until the container touches the mount. Outside its mounts, a container sees the machine's own files, which
stand for its image.
"""

from __future__ import annotations

import os
import posixpath
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from harness.core.clock import Clock
from harness.core.virtual_time.timekeeper import in_real_time

Contents = dict[str, str]
"""Text by the path within a volume."""


@dataclass(slots=True)
class Volume:
    """A folder. One with a `source` holds what that returns, and any other holds what containers have written."""

    folder: Path
    source: Callable[[], Contents] | None = None
    _written: Contents = field(default_factory=dict)

    def refresh(self, clock: Clock) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        wanted = {} if self.source is None else self.source()
        for name in self._written.keys() - wanted.keys():
            (self.folder / name).unlink()
        for name, text in wanted.items():
            if self._written.get(name) != text:
                file = self.folder / name
                file.parent.mkdir(parents=True, exist_ok=True)
                file.unlink(missing_ok=True)  # Whoever has it open keeps the old one, as with a kubelet.
                file.write_bytes(text.encode(errors="surrogateescape"))
                os.utime(file, (clock.now.timestamp(), clock.now.timestamp()))
        self._written = wanted


class Mount(NamedTuple):
    """A volume, or one entry of it, as a container has it."""

    volume: Volume
    sub_path: str = ""
    is_read_only: bool = True
    is_file: bool = False
    """Whether a `sub_path` that does not exist yet is made as a file, and not as a folder."""


class Place(NamedTuple):
    """Where a container's path leads."""

    path: Path
    is_read_only: bool


class Mounts(Mapping[str, str]):
    """Each mounted file's text by its path in the container, as it is now."""

    def __init__(self, mounts: Mapping[str, Mount], aliases: Mapping[str, str], scratch: Path, clock: Clock) -> None:
        """An alias is another path for the same place. One that leads to no mount leads nowhere."""
        self._mounts = {_normal(point): mount for point, mount in mounts.items()}
        # The machine may have a link on the way, as /var/run usually is, which `resolve` follows.
        self._aliases = {**{os.path.realpath(point): point for point in self._mounts}, **aliases}
        self._parents = {str(parent) for point in self._mounts for parent in Path(point).parents}
        self._scratch = scratch
        self._clock = clock

    def place_of(self, given: str) -> Place | None:
        """`None` for a path that is the machine's own."""
        if not given.startswith("/"):
            return None
        path = _normal(given)
        alias = _longest_prefix(path, self._aliases)
        if alias is not None and _longest_prefix(path, self._mounts) != alias:
            path = self._aliases[alias] + path.removeprefix(alias)
        point = _longest_prefix(path, self._mounts)
        with in_real_time():
            if point is not None:
                return self._place_in(point, path)
            if path in self._parents and not Path(path).exists():
                return self._parent_folder(path)
        return None if alias is None else Place(self._scratch / "nowhere", is_read_only=True)

    def __getitem__(self, path: str) -> str:
        place = self.place_of(os.fspath(path))
        with in_real_time():
            if place is None or not place.path.is_file():
                raise KeyError(path)
            return place.path.read_bytes().decode(errors="surrogateescape")

    def __iter__(self) -> Iterator[str]:
        found: set[str] = set()
        with in_real_time():
            for point, mount in self._mounts.items():
                if mount.is_file:
                    continue
                top = self._top_of(mount)
                files = [top] if top.is_file() else [each for each in top.rglob("*") if each.is_file()]
                paths = (str(point / file.relative_to(top)) for file in files)
                found.update(path for path in paths if _longest_prefix(path, self._mounts) == point)
        return iter(sorted(found))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __repr__(self) -> str:
        return f"<the files {list(self)}>"

    def discard(self) -> None:
        """Remove what was only this container's."""
        with in_real_time():
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _top_of(self, mount: Mount) -> Path:
        mount.volume.refresh(self._clock)
        top = mount.volume.folder / mount.sub_path
        if mount.is_file:
            top.touch()
        elif not top.exists():
            top.mkdir(parents=True)
        return top

    def _place_in(self, point: str, path: str) -> Place | None:
        mount = self._mounts[point]
        real = self._top_of(mount) / Path(path).relative_to(point)
        if path != point and not real.exists() and _holds_python(point, path):
            return None
        return Place(real, mount.is_read_only)

    def _parent_folder(self, path: str) -> Place:
        """A folder that exists only because something is mounted below it."""
        root = self._scratch / "parents"
        for point in self._mounts:
            (root / point.lstrip("/")).mkdir(parents=True, exist_ok=True)
        return Place(root / path.lstrip("/"), is_read_only=True)


def _normal(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))


def _longest_prefix(path: str, folders: Mapping[str, object]) -> str | None:
    while path and path not in folders:
        path = path.rpartition("/")[0]
    return path or None


def _holds_python(point: str, path: str) -> bool:
    """Whether a path under a mount belongs to Python, the project or the test, which must stay in reach.

    Charts often mount a volume on /tmp, and any of those may be there.
    """
    temporary = tempfile.gettempdir()
    is_the_tests = path.startswith((f"{temporary}/pytest-of-", f"{temporary}/kube-harness-"))
    if is_the_tests and Path(temporary).is_relative_to(point):
        return True
    roots = [Path(root).absolute() for root in (sys.prefix, sys.base_prefix, ".", *sys.path)]
    within = [root for root in roots if root.is_relative_to(point)]
    return any(Path(path).is_relative_to(root) or root.is_relative_to(path) for root in within)
