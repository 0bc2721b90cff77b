"""CSI volumes that are attached to a node before they are mounted, and the names that an attachment goes by."""

from __future__ import annotations

from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple

from harness.model.frozen import Json, dig
from harness.model.objects import Object

_PREFIX = "kubernetes.io/csi/"


class CsiVolume(NamedTuple):
    """A volume as its driver knows it."""

    driver: str
    handle: str

    @property
    def unique_name(self) -> str:
        """Its name in a node's `volumesAttached` and `volumesInUse`."""
        return f"{_PREFIX}{self.driver}^{self.handle}"

    def attachment_name(self, node: str) -> str:
        """The name of its VolumeAttachment for a node."""
        return f"csi-{sha256(f'{self.handle}{self.driver}{node}'.encode()).hexdigest()}"


def attachable(volume: Json | None, find: Callable[[str, str], Object | None]) -> CsiVolume | None:
    """What must be attached for a PersistentVolume, if anything. `find` takes a kind and a name."""
    source = dig(volume, ("spec", "csi"))
    if source is None or dig(find("CSIDriver", source["driver"]), ("spec", "attachRequired")) is False:
        return None
    return CsiVolume(source["driver"], source["volumeHandle"])


def is_attached(attachment: Object | None) -> bool:
    """Whether a VolumeAttachment exists, has been carried out, and is not being undone."""
    if attachment is None or "deletionTimestamp" in attachment["metadata"]:
        return False
    return bool(dig(attachment, ("status", "attached")))
