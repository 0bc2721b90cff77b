"""Stand-ins for the standard library's functions that take a path, which lead a container to its mounts."""

from __future__ import annotations

import errno
import io
import os
import ssl
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self

from harness.core.virtual_time.patching import Patches, copy_of_builtin
from harness.programs.containers.container import current_container
from harness.programs.containers.mounts import Place

_READING = ("stat", "lstat", "access", "readlink", "statvfs", "listxattr", "getxattr")
_WRITING = ("mkdir", "rmdir", "remove", "unlink", "chmod", "chown", "utime", "truncate", "setxattr")
_MOVING = ("rename", "replace", "link")
_OPEN_PARAMETERS = ("mode", "buffering", "encoding", "errors", "newline", "closefd", "opener")
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


def install(patches: Patches) -> None:
    def replace(function: Any, stand_in: Callable[..., Any], **options: Any) -> None:
        if function is not None:  # Not every system has them all.
            patches.builtin(function, partial(stand_in, copy_of_builtin(function), **options))

    for name in _READING:
        replace(getattr(os, name, None), partial(_with_path, False))
    for name in _WRITING:
        replace(getattr(os, name, None), partial(_with_path, True))
    for name in _MOVING:
        replace(getattr(os, name), _with_two_paths)
    replace(os.symlink, _symlink)
    replace(os.open, _open_descriptor)
    replace(os.listdir, _listdir)
    replace(os.scandir, _scandir)
    replace(io.open, _open)
    for name in ("load_verify_locations", "load_cert_chain"):
        patches.attribute(ssl.SSLContext, name, _loading_certificates(getattr(ssl.SSLContext, name)))


def _place_of(path: Any) -> Place | None:
    container = current_container()
    if container is None or not isinstance(path, (str, bytes, os.PathLike)):
        return None
    return container.mounts.place_of(os.fsdecode(path))


def _real_path(path: Any, *, writes: bool = False) -> Any:
    place = _place_of(path)
    if place is None:
        return path
    if writes and place.is_read_only:
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), os.fspath(path))
    return os.fsencode(place.path) if isinstance(path, bytes) else str(place.path)


def _with_path(writes: bool, real: Callable[..., Any], /, path: Any = None, *args: Any, **options: Any) -> Any:
    target = _real_path(path, writes=writes)
    try:
        return real(target, *args, **options)
    except OSError as error:
        if target is not path:
            error.filename = os.fspath(path)
        raise


def _with_two_paths(real: Callable[..., Any], /, src: Any, dst: Any, **options: Any) -> Any:
    return real(_real_path(src, writes=True), _real_path(dst, writes=True), **options)


def _symlink(real: Callable[..., Any], /, src: Any, dst: Any, *args: Any, **options: Any) -> Any:
    return real(_real_path(src), _real_path(dst, writes=True), *args, **options)


def _open_descriptor(real: Callable[..., int], /, path: Any, flags: int, *args: Any, **options: Any) -> Any:
    return _with_path(bool(flags & _WRITE_FLAGS), real, path, flags, *args, **options)


def _open(real: Callable[..., Any], /, file: Any, *args: Any, **options: Any) -> Any:
    """With an opener, the file keeps the name by which it was asked for."""
    if _place_of(file) is None:
        return real(file, *args, **options)
    options = dict(zip(_OPEN_PARAMETERS, args, strict=False), **options)
    options["opener"] = options.get("opener") or partial(os.open, mode=0o666)
    return real(file, **options)


def _listdir(real: Callable[..., list[Any]], /, path: Any = None) -> Any:
    """Sorted in a mount, since the disk's own order differs from run to run."""
    names = _with_path(False, real, path)
    return names if _place_of(path) is None else sorted(names)


def _scandir(real: Callable[..., Any], /, path: Any = None) -> Any:
    entries = _with_path(False, real, path)
    if _place_of(path) is None:
        return entries
    with entries:
        return _Entries([_Entry(entry, path) for entry in sorted(entries, key=lambda entry: entry.name)])


class _Entry:
    """An `os.DirEntry` that has the container's path."""

    def __init__(self, entry: os.DirEntry[Any], folder: Any) -> None:
        self._entry = entry
        self.path = os.path.join(folder, entry.name)  # noqa: PTH118

    def __getattr__(self, name: str) -> Any:
        return getattr(self._entry, name)

    def __fspath__(self) -> Any:
        return self.path


class _Entries(Iterator[_Entry]):
    """What `os.scandir` returns for a mount."""

    def __init__(self, entries: list[_Entry]) -> None:
        self._entries = iter(entries)

    def __next__(self) -> _Entry:
        return next(self._entries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._entries = iter(())


def _loading_certificates(real: Callable[..., None]) -> Callable[..., None]:
    """OpenSSL opens these files itself."""

    def load(context: ssl.SSLContext, /, *args: Any, **options: Any) -> None:
        real(context, *map(_real_path, args), **{name: _real_path(value) for name, value in options.items()})

    return load
