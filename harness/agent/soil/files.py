"""A node's file system, held in memory. It never touches the disk."""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping
from typing import Protocol

from harness.agent.soil.allocation import Blob
from harness.core.errors import Failure

FOLDER_MODE = 0o755


class NodeError(Failure):
    """The fake systemd or file system refused an instruction, as the real one would."""


class File(Protocol):
    """What `FakeFiles` stores: a blob or a unit's file."""

    @property
    def path(self) -> str: ...
    @property
    def source(self) -> str | None: ...
    @property
    def permissions(self) -> int: ...


class FakeFiles(MutableMapping[str, str]):
    """Maps absolute paths to text. A folder exists for as long as it holds a file."""

    __slots__ = ("_files", "_folders")

    def __init__(self) -> None:
        self._files: dict[str, File] = {}
        self._folders: dict[str, int] = {}  # How many entries each holds.

    def __getitem__(self, path: str) -> str:
        return self._files[path].source or ""

    def __setitem__(self, path: str, text: str) -> None:
        if not path.startswith("/"):
            raise ValueError(f"a path must be absolute, got {path!r}")
        if not isinstance(text, str):
            raise TypeError(f"a file holds text, got {type(text).__name__} for {path}")
        self.write(Blob(path, text, self.mode(path) if path in self._files else 0o644))

    def __delitem__(self, path: str) -> None:
        del self._files[path]
        while path := path.rpartition("/")[0]:
            self._folders[path] -= 1
            if self._folders[path]:
                break
            del self._folders[path]

    def __contains__(self, path: object) -> bool:
        return path in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._files))

    def __len__(self) -> int:
        return len(self._files)

    def __repr__(self) -> str:
        return f"FakeFiles({list(self)})"

    def mode(self, path: str) -> int:
        """The permissions of a file or folder."""
        return FOLDER_MODE if path in self._folders else self._files[path].permissions

    def write(self, file: File) -> None:
        """Store a file and make its folders. Its text is not asked for until somebody reads it."""
        path = file.path
        if path not in self._files:
            if path in self._folders:
                raise NodeError(f"{path} is a directory")
            self._add_entry(path.rpartition("/")[0])
        self._files[path] = file

    def remove(self, path: str) -> None:
        """Remove a file, if it is there."""
        if path in self._files:
            del self[path]

    def _add_entry(self, folder: str) -> None:
        missing = []
        while folder and folder not in self._folders:
            if folder in self._files:
                raise NodeError(f"{folder} is not a directory")
            missing.append(folder)
            folder = folder.rpartition("/")[0]
        if folder:
            self._folders[folder] += 1
        for new in missing:
            self._folders[new] = 1
