"""Reading YAML and JSON text into JSON values."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from harness.core.errors import ManifestError


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Leaves timestamps as the text that they are in JSON."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_yaml_str)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise ManifestError(f"{path}: {getattr(error, 'strerror', error)}") from None


def parse_documents(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each document that is not empty, with its first line. `name` is what errors call the text."""
    loader = _Loader(text)
    try:
        while loader.check_node():
            node = loader.get_node()
            if (content := loader.construct_document(node)) is not None:
                yield node.start_mark.line + 1, content
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ManifestError(f"{name}:{mark.line + 1 if mark else 1}: {getattr(error, 'problem', error)}") from None
