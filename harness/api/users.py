"""`User`: who makes a request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from harness.model.frozen import EMPTY, Json, freeze


@dataclass(frozen=True, slots=True)
class User:
    """An authenticated identity, as authorization and admission see it."""

    name: str
    groups: tuple[str, ...] = ()
    uid: str = ""
    extra: Mapping[str, Sequence[str]] = field(default_factory=lambda: EMPTY, hash=False)

    def to_user_info(self) -> Json:
        """In wire format, as reviews hold it."""
        info = {"username": self.name, "uid": self.uid, "groups": self.groups, "extra": dict(self.extra)}
        frozen: Json = freeze({key: value for key, value in info.items() if value})
        return frozen


ADMINISTRATOR = User("kube-harness", ("system:masters", "system:authenticated"))
"""May do everything. It is the user of the test, of the components, and of a client that names no other."""
API_SERVER = User("system:apiserver", ("system:masters", "system:authenticated"))
"""The user of the writes that the API server makes itself."""
