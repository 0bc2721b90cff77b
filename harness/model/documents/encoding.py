"""From a file's bytes to text."""

from __future__ import annotations

import json
from pathlib import Path

from harness.core.errors import ManifestError


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), str(path))
    except OSError as error:
        raise ManifestError(f"{path}: {error.strerror}") from None


def decode_text(data: bytes, name: str) -> str:
    """UTF-8, UTF-16 (which PowerShell writes) or UTF-32, told apart as `json.loads` does."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        problem = f"the byte {error.object[error.start]:#04x} is not valid {error.encoding.upper()}"
        raise ManifestError(f"{name}:{line}: {problem}; save the file as UTF-8") from None
