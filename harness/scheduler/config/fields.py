"""`Fields`: reads one mapping of a configuration, and blames the right path when a value is wrong."""

from collections.abc import Collection, Mapping
from typing import Any, NoReturn, TypeVar

from harness.core.errors import ConfigError, suggestion
from harness.model.manifests import Manifest

T = TypeVar("T")

_TYPE_NAMES = {str: "text", int: "a whole number", bool: "true or false", list: "a list", dict: "a mapping"}


class Fields:
    def __init__(self, content: Any, path: str = "", source: Manifest | None = None) -> None:
        self.path = path
        self.source = source
        if content is not None and not isinstance(content, Mapping):
            self.fail("", f"must be a mapping, got {content!r}")
        self.content: Mapping[str, Any] = content or {}

    def __contains__(self, name: str) -> bool:
        return self.content.get(name) is not None

    def where(self, name: str = "") -> str:
        """The file and line, if there are any, and the field's path."""
        path = self._path_of(name)
        return self.source.explain(path, path) if self.source else path

    def fail(self, name: str, problem: str) -> NoReturn:
        raise ConfigError(f"{self.where(name)}: {problem}")

    def only(self, *known: str) -> "Fields":
        for name in self.content:
            if name not in known:
                self.fail(str(name), f"unknown field{suggestion(str(name), known)}")
        return self

    def get(self, name: str, kind: type[T], default: T) -> T:
        value = self.content.get(name)
        if value is None:
            return default
        if not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
            self.fail(name, f"must be {_TYPE_NAMES[kind]}, got {value!r}")
        return value

    def required(self, name: str) -> str:
        return self.get(name, str, "") or self.fail(name, "is required")

    def number(self, name: str, default: int, lowest: int, highest: int | None = None) -> int:
        value = self.get(name, int, default)
        if value < lowest or (highest is not None and value > highest):
            bounds = f"at least {lowest}" if highest is None else f"from {lowest} to {highest}"
            self.fail(name, f"must be {bounds}, got {value}")
        return value

    def choice(self, name: str, choices: Collection[str], default: str = "") -> str:
        value = self.get(name, str, default)
        if value not in choices:
            self.fail(name, f'must be one of {", ".join(choices)}, got "{value}"{suggestion(value, choices)}')
        return value

    def texts(self, name: str) -> list[str]:
        values: list[Any] = self.get(name, list, [])
        for index, value in enumerate(values):
            if not isinstance(value, str):
                self.fail(f"{name}[{index}]", f"must be text, got {value!r}")
        return values

    def section(self, name: str) -> "Fields":
        return Fields(self.content.get(name), self._path_of(name), self.source)

    def sections(self, name: str) -> list["Fields"]:
        entries: list[Any] = self.get(name, list, [])
        return [Fields(entry, f"{self._path_of(name)}[{index}]", self.source) for index, entry in enumerate(entries)]

    def _path_of(self, name: str) -> str:
        return ".".join(filter(None, [self.path, name]))
