"""`Kinds`: the kinds that one cluster serves, by every name they go by."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from harness.api.kinds.kind import Kind
from harness.api.kinds.table import BUILT_IN
from harness.api.kinds.unserved import is_unserved
from harness.core.errors import suggestion
from harness.model.frozen import Json


def _by_spelling(kinds: Iterable[Kind]) -> dict[str, Kind]:
    spellings: dict[str, Kind] = {}
    for kind in kinds:
        spellings.setdefault(kind.kind, kind)
        for name in (kind.kind.lower(), kind.singular, kind.plural, *kind.short_names):
            for spelling in (name, f"{name}.{kind.group}", f"{name}.{kind.version}.{kind.group}"):
                spellings.setdefault(spelling, kind)
    return spellings


_BUILT_IN_BY_SPELLING = _by_spelling(BUILT_IN)
_BUILT_IN_BY_TYPE = {(kind.api_version, kind.kind): kind for kind in BUILT_IN}


class Kinds:
    """Its tables are replaced and never changed, so clusters share the built-in ones and `copy.copy` forks it."""

    def __init__(self) -> None:
        self._by_spelling = _BUILT_IN_BY_SPELLING
        self._by_type = _BUILT_IN_BY_TYPE
        self._by_definition: dict[str, Sequence[Kind]] = {}
        self.has_converters = False
        """Whether any kind has a conversion webhook."""

    def define(self, definition: str, kinds: Sequence[Kind]) -> None:
        """Serve `kinds` in place of those that the named definition added before."""
        self._by_definition = {name: rows for name, rows in (self._by_definition | {definition: kinds}).items() if rows}
        custom = [kind for rows in self._by_definition.values() for kind in rows]
        self.has_converters = any(kind.converter for kind in custom)
        self._by_spelling = _by_spelling(custom) | _BUILT_IN_BY_SPELLING
        # The built-in kinds come first in order, and last so that no definition replaces one.
        self._by_type = _BUILT_IN_BY_TYPE | {(kind.api_version, kind.kind): kind for kind in custom} | _BUILT_IN_BY_TYPE

    def __iter__(self) -> Iterator[Kind]:
        return iter(self._by_type.values())

    def find(self, spelling: str) -> Kind | None:
        """By any spelling that kubectl takes."""
        return self._by_spelling.get(spelling) or self._by_spelling.get(spelling.lower())

    def named(self, spelling: str) -> Kind:
        """As `find`, but an unknown kind is a `ValueError`."""
        kind = self.find(spelling)
        if kind is None:
            raise ValueError(f'no kind "{spelling}"{suggestion(spelling, (kind.kind for kind in self))}')
        return kind

    def of(self, obj: Json) -> Kind:
        """The kind of a manifest. One with no `apiVersion` gets the preferred version."""
        try:
            kind = self._by_type.get((obj.get("apiVersion", ""), obj["kind"]))
        except AttributeError:
            raise TypeError(f"expected an object, such as pod.object, got a {type(obj).__name__}") from None
        if kind is None and obj.get("apiVersion"):
            raise ValueError(self._why_unknown(obj["apiVersion"], obj["kind"]))
        return kind or self.named(obj["kind"])

    def _why_unknown(self, api_version: str, name: str) -> str:
        group, problem = api_version.rpartition("/")[0], f'no kind "{name}" in {api_version}'
        if is_unserved(group, name):
            return f"{problem}: kube-harness does not serve it, so leave it out"
        is_custom = "." in group and all(kind.group != group for kind in self)
        other = self.find(f"{name}.{group}") or self.find(name)
        if other is not None:
            hint = f"; use {other.api_version} {other.kind}"
            return f"{problem}{hint}, or add its CustomResourceDefinition" if is_custom else problem + hint
        hint = "" if is_custom else suggestion(name, (kind.kind for kind in self))
        if not hint and "." in group:
            hint = "; add its CustomResourceDefinition"
        return problem + hint
