"""Writing output files."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterable
from pathlib import Path


def replace_whole(path: str | os.PathLike[str], parts: Iterable[str]) -> None:
    """Write a file, and any folder that it needs. If anything fails, an earlier file of that name stays as it was."""
    target = Path(path)
    if target.is_char_device() or target.is_fifo():  # Such as /dev/stdout, which must not be renamed over.
        target.write_text("".join(parts), encoding="utf-8", errors="backslashreplace")
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("x", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.writelines(parts)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
