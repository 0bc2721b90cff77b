"""`Snapshot`: how a cluster ended, less what two runs of a correct program need not agree on."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from harness.api import Api
from harness.model.field_paths import steps_of
from harness.model.frozen import dig
from harness.model.objects import Object

Fields = Counter[tuple[str, Any]]
"""Each path with its value. A path may come twice, since generated names are made alike."""

WORD = re.compile(r"[A-Za-z0-9]+")
"""A part of a name."""

_UNCOMPARED_KINDS = frozenset({"Event", "Lease", "KopfPeering", "ClusterKopfPeering", "ControllerRevision"})
_DERIVED_LABELS = (
    "endpoints.kubernetes.io/managed-by",
    "endpointslice.kubernetes.io/managed-by",
    "kubernetes.io/bootstrapping",
)
_HASH_LABELS = ("pod-template-hash", "controller-revision-hash")
_KOPF_MARKS = ("kopf-managed", "last-handled-configuration")
_VERSION_KEY = re.compile(r"(resource[-_]?version|generation)$", re.IGNORECASE)
_ORDERED_LISTS = ("args", "command")
_UID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TIME = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?"
    r"|(?<!\d)20\d\d-?\d\d-?\d\d[-_tT]?\d\d-?\d\d-?\d\d(?!\d)"
)
_EPOCH = re.compile(r"(?<![\d.])(\d{10})(\d{3}|\d{6}|\d{9})?(\.\d+)?(?!\d)")
_TOKEN_VOLUME = re.compile(r"(?<=^kube-api-access-)\w{5}$")
_YEAR_SECONDS = 366 * 86400


class Ignored(NamedTuple):
    """A field that is not compared, in objects of one kind or of all."""

    kind: str
    """In lower case, or empty."""
    steps: tuple[str, ...]

    @classmethod
    def parse(cls, text: str) -> Self:
        kind, path = re.fullmatch(r"(?:(\w+):)?(.*)", text, re.DOTALL).groups("")  # type: ignore[union-attr]
        return cls(kind.lower(), tuple(steps_of(path)))


_ALWAYS_IGNORED = tuple(
    map(
        Ignored.parse,
        (
            "metadata.managedFields",
            "metadata.annotations[deployment.kubernetes.io/revision]",
            "status.kopf",
            "Pod:spec.nodeName",
            *(f"Pod:status.{key}" for key in ("hostIP", "hostIPs", "podIP", "podIPs")),
            *(f"Pod:status.*.{key}" for key in ("containerID", "restartCount", "lastState", "state.*.containerID")),
            *(f"Service:spec.{key}" for key in ("clusterIP", "clusterIPs", "ports.nodePort", "healthCheckNodePort")),
        ),
    )
)


class Identity(NamedTuple):
    """Objects whose names differ only in what is generated have the same."""

    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {'/'.join(filter(None, (self.namespace, self.name)))}"


@dataclass(frozen=True, slots=True)
class Snapshot:
    """The objects of one cluster."""

    objects: Sequence[Object]
    seed: int
    elapsed: float
    epoch: float
    """When the clock started."""
    generated: dict[str, str]
    """The last word of each name that the cluster made up, and what stands for it."""
    chosen_names: frozenset[tuple[str, str]]
    """The kind and name of each object that a client created under a name of its own, even if it is gone."""

    @classmethod
    def of(cls, api: Api) -> Self:
        objects: list[Object] = []
        generated: dict[str, str] = {}
        chosen = set()
        with api.runtime.lock:
            api.watch_everything(lambda old, new: objects.append(new) if new else None).remove()
            creations = [action for action in api.runtime.log.entries if action.point in ("api.create", "api.patch")]
        for action in creations:
            if action.name and action.actor == "client" and not dig(action.object, ("metadata", "generateName")):
                chosen.add((str(action.kind), action.name))
        for obj in [*objects, *(action.object for action in creations if action.object)]:
            generated.update(_generated_words(obj))
        kept = [obj for obj in objects if _is_compared(obj)]
        return cls(kept, api.runtime.seed, api.clock.elapsed, api.clock.start.timestamp(), generated, frozenset(chosen))

    def fields(self, random_words: Iterable[str], ignored: Collection[Ignored]) -> dict[Identity, list[Fields]]:
        """Each object as its fields. `random_words` are parts of names that clients made up."""
        flattener = _Flattener(self, dict.fromkeys(random_words, "*") | self.generated)
        found: dict[Identity, list[Fields]] = {}
        for obj in self.objects:
            paths = [each.steps for each in (*_ALWAYS_IGNORED, *ignored) if each.kind in ("", obj.kind.lower())]
            if ("*",) not in paths:
                identity = Identity(obj.kind, flattener.text(obj.namespace), flattener.text(obj.name))
                found.setdefault(identity, []).append(Counter(flattener.fields(obj, "", paths + _kopf_paths(obj))))
        return found


class _Flattener:
    """Turns objects into paths and values, with a placeholder for each generated name, uid and time."""

    def __init__(self, snapshot: Snapshot, words: dict[str, str]) -> None:
        self._words = words
        self._times = (snapshot.epoch - 86400, snapshot.epoch + snapshot.elapsed + _YEAR_SECONDS)
        self._texts: dict[str, str] = {}

    def text(self, text: str) -> str:
        if text not in self._texts:
            plain = _EPOCH.sub(self._epoch, _TIME.sub("<time>", _UID.sub("<uid>", _TOKEN_VOLUME.sub("*", text))))
            self._texts[text] = WORD.sub(lambda word: self._words.get(word[0], word[0]), plain)
        return self._texts[text]

    def fields(self, value: Any, path: str, ignored: Sequence[tuple[str, ...]]) -> Iterator[tuple[str, Any]]:
        if () in ignored:
            return
        if isinstance(value, dict):
            for key, item in value.items():
                if not _VERSION_KEY.search(key):
                    step = f"[{self.text(key)}]" if "." in key else f".{self.text(key)}"
                    yield from self.fields(item, path + step, [each[1:] for each in ignored if each[0] in (key, "*")])
        elif isinstance(value, list):
            for index, item in enumerate(value):
                # A path may name an item, or go straight on to the fields of all.
                chosen = [each[1:] for each in ignored if _names_item(each[0], index, item)]
                yield from self.fields(item, f"{path}[{self._label(path, index, item)}]", [*ignored, *chosen])
        elif isinstance(value, str):
            yield path.removeprefix("."), self.text(value)
        elif value is not None:
            yield path.removeprefix("."), "<time>" if self.text(str(value)) == "<time>" else value

    def _label(self, path: str, index: int, item: Any) -> str:
        """The order of named items and of plain values does not count, since work that overlaps may change it."""
        if isinstance(item, dict):
            key = next((key for key in ("name", "type") if isinstance(item.get(key), str)), None)
            return str(index) if key is None else f"{key}={self.text(item[key])}"
        return str(index) if path.endswith(_ORDERED_LISTS) else "*"

    def _epoch(self, number: re.Match[str]) -> str:
        return "<time>" if self._times[0] <= int(number[1]) <= self._times[1] else number[0]


def _names_item(step: str, index: int, item: Any) -> bool:
    key, is_choice, wanted = step.partition("=")
    return str(dig(item, (key,))) == wanted if is_choice else step in ("*", str(index))


def _is_compared(obj: Object) -> bool:
    """What a built-in controller derives from other objects is left out. It shows the way taken, and not the end."""
    if obj.kind in _UNCOMPARED_KINDS or (obj.kind == "ReplicaSet" and "pod-template-hash" in obj.labels):
        return False
    return not any(
        obj.labels.get(key, "").endswith(("controller", "k8s.io", "rbac-defaults")) for key in _DERIVED_LABELS
    )


def _generated_words(obj: Object) -> Iterator[tuple[str, str]]:
    name, prefix = dig(obj, ("metadata", "name")), dig(obj, ("metadata", "generateName"))
    if isinstance(name, str) and isinstance(prefix, str) and prefix and (words := WORD.findall(name)):
        is_numbered = name == f"{prefix}{words[-1]}" and len(words[-1]) != 5  # As a StatefulSet's pods are.
        if not is_numbered:
            yield words[-1], f"{words[-1][:-5]}*"
    for key in _HASH_LABELS:
        if words := WORD.findall(str(dig(obj, ("metadata", "labels", key)) or "")):
            yield words[-1], "*"


def _kopf_paths(obj: Object) -> list[tuple[str, ...]]:
    """kopf keeps its progress in annotations, under its own prefix or under one that it marks."""
    parts = [key.partition("/") for key in obj.annotations]
    prefixes = {"kopf.zalando.org", *(prefix for prefix, _, name in parts if name in _KOPF_MARKS)}
    return [("metadata", "annotations", "".join(each)) for each in parts if each[0] in prefixes]
