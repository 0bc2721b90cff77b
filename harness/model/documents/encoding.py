"""From a file's bytes to text."""

import codecs
from pathlib import Path

from harness.core.errors import ManifestError

# UTF-32's marks come first, as one of them begins with one of UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), str(path))
    except OSError as error:
        raise ManifestError(f"{path}: {error.strerror}") from None


def decode_text(data: bytes, name: str) -> str:
    """UTF-8, or the UTF-16 that PowerShell writes. Anything else is refused rather than guessed at."""
    unmarked = "utf-16-le" if data[1:2] == b"\0" else "utf-16-be" if data[:1] == b"\0" else "utf-8"
    encoding = next((encoding for mark, encoding in _MARKS if data.startswith(mark)), unmarked)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ManifestError(
            f"{name}:{line}: the byte {data[error.start]:#04x} is not valid {encoding.upper()}; save the file as UTF-8"
        ) from None
