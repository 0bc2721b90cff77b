"""Attaches each CSI volume to the nodes whose pods use it, by way of VolumeAttachments, and detaches it afterwards.

A volume that only one node may use is not attached to a second until it is detached from the first, and it is not
detached while the first lists it in `volumesInUse`. That is what holds up a rollout, or the move off a failed node.
"""

from __future__ import annotations

from collections.abc import Sequence

from harness.api.indexers import by_node
from harness.controllers.framework.base import BuiltInController
from harness.controllers.framework.fields import status_of
from harness.controllers.framework.retries import soonest
from harness.model import pods
from harness.model.attachments import CsiVolume, attachable, is_attached
from harness.model.conditions import holds
from harness.model.frozen import dig, replace
from harness.model.objects import Key, Object, is_terminating, key_of
from harness.model.storage import claim_name, claim_ref
from harness.model.taints import taints_of

LONGEST_WAIT_FOR_UNMOUNT = 360
"""Seconds. After them a volume is detached by force from a node that is not ready."""
_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"
_SHARED_MODES = ("ReadWriteMany", "ReadOnlyMany")


class AttachDetachController(BuiltInController):
    """Reconciles one PersistentVolume at a time. It watches nothing else until there is a CSI volume."""

    kind = "PersistentVolume"
    name = "attachdetach-controller"

    def wants(self, old: Object | None, new: Object) -> bool:
        return "csi" in new["spec"]

    def setup(self) -> None:
        self._unwanted_since: dict[str, float] = {}  # By attachment, in the clock's seconds.
        self._told: dict[str, dict[str, str]] = {}  # By volume and pod's uid: the message of its last Event.
        self.api.watch("Pod", self._on_pod)
        self.api.watch("Node", self._on_node)
        self.watch("PersistentVolumeClaim", lambda claim: [("", claim["spec"].get("volumeName", ""))])
        self.watch("VolumeAttachment", lambda attachment: [("", name) for name in _by_volume(attachment)])
        self.watch("CSIDriver", lambda driver: self.api.index(self.kind, _by_driver)[driver.name])

    def reconcile(self, volume: Object, /) -> float | None:
        csi = attachable(volume, self.api.find)
        if csi is None:
            return None
        users = self._users(volume)
        waits = [self._detach(csi, it) for it in self._attachments(volume, csi) if _node_of(it) not in users]
        told = self._told.pop(volume.name, {})
        for node, on_node in users.items():
            news = self._attach(volume, csi, node, users)
            for pod in on_node:
                self._tell(volume, pod, news, told.get(pod.uid))
        return soonest(*waits)

    def removed(self, volume: Object, /) -> None:
        self._told.pop(volume.name, None)
        if (csi := attachable(volume, self.api.find)) and key_of(volume) not in self._objects:
            for attachment in self._attachments(volume, csi):
                self._list_on_node(csi, _node_of(attachment), is_listed=False)
                self.api.delete(attachment)

    def _users(self, volume: Object) -> dict[str, list[Object]]:
        """The pods that need the volume, by node."""
        reference = claim_ref(volume)
        key = reference.get("namespace", ""), reference.get("name", "")
        users: dict[str, list[Object]] = {}
        if dig(self.api.objects("PersistentVolumeClaim").get(key), ("spec", "volumeName")) == volume.name:
            for pod in sorted(self.api.index("Pod", _by_claim)[key], key=_seniority):
                if self.api.find("Node", pods.node_name(pod)) is not None:
                    users.setdefault(pods.node_name(pod), []).append(pod)
        return users

    def _attachments(self, volume: Object, csi: CsiVolume) -> list[Object]:
        """The volume's VolumeAttachments, but for those that somebody else has made under another name."""
        found = self.api.index("VolumeAttachment", _by_volume)[volume.name]
        return [attachment for attachment in found if attachment.name == csi.attachment_name(_node_of(attachment))]

    def _attach(
        self, volume: Object, csi: CsiVolume, node: str, users: dict[str, list[Object]]
    ) -> tuple[str, str] | None:
        """Take the next step towards attaching. Returns the reason and message of an Event for the node's pods."""
        name = csi.attachment_name(node)
        self._unwanted_since.pop(name, None)
        attachment = self.api.find("VolumeAttachment", name)
        if attachment is None:
            # A dump may lack the attachments of its running pods, which evidently have their volumes.
            running = [name for name, on_node in users.items() if pods.phase(on_node[0]) != "Pending"]
            if all(pods.phase(pod) != "Pending" for pod in users[node]):
                return None
            attached = [_node_of(other) for other in self._attachments(volume, csi)]
            holders = [] if node in running else list(dict.fromkeys([*attached, *running]))
            if holders and not any(mode in _SHARED_MODES for mode in volume["spec"].get("accessModes") or ()):
                return "FailedAttachVolume", _multi_attach(volume, [pod for it in holders for pod in users.get(it, ())])
            spec = {"attacher": csi.driver, "source": {"persistentVolumeName": volume.name}, "nodeName": node}
            self.api.create(
                {
                    "apiVersion": "storage.k8s.io/v1",
                    "kind": "VolumeAttachment",
                    "metadata": {"name": name},
                    "spec": spec,
                }
            )
        elif is_attached(attachment):
            if self._list_on_node(csi, node, is_listed=True):
                return "SuccessfulAttachVolume", f'AttachVolume.Attach succeeded for volume "{volume.name}" '
        elif error := dig(attachment, ("status", "attachError", "message")):
            return "FailedAttachVolume", f'AttachVolume.Attach failed for volume "{volume.name}" : {error}'
        else:
            self._list_on_node(csi, node, is_listed=False)
        return None

    def _detach(self, csi: CsiVolume, attachment: Object) -> float | None:
        """Delete an attachment that no pod needs, once that is safe. Returns how long to wait, if time will help."""
        node = self.api.find("Node", _node_of(attachment))
        if node is not None and csi.unique_name in (status_of(node).get("volumesInUse") or ()):
            now = self.api.clock.elapsed
            wait = self._unwanted_since.setdefault(attachment.name, now) + LONGEST_WAIT_FOR_UNMOUNT - now
            if not any(taint["key"] == _OUT_OF_SERVICE for taint in taints_of(node)):
                if holds(node, "Ready"):
                    return None
                if round(wait, 6) > 0:
                    return wait
        self._list_on_node(csi, _node_of(attachment), is_listed=False)
        if not is_terminating(attachment):
            self.api.delete(attachment)
        self._unwanted_since.pop(attachment.name, None)
        return None

    def _list_on_node(self, csi: CsiVolume, name: str, *, is_listed: bool) -> bool:
        """Add the volume to a node's `volumesAttached`, or take it off. True if that was a change."""
        node = self.api.find("Node", name)
        if node is None:
            return False
        listed = status_of(node).get("volumesAttached") or ()
        entries = [entry for entry in listed if entry["name"] != csi.unique_name]
        if is_listed == (len(entries) < len(listed)):
            return False
        if is_listed:
            entries.append({"name": csi.unique_name, "devicePath": ""})
        self.api.set_status(node, replace(status_of(node), volumesAttached=entries or None))
        return True

    def _tell(self, volume: Object, pod: Object, news: tuple[str, str] | None, last: str | None) -> None:
        """Report an Event, unless it is the one that the pod got last."""
        if news is not None:
            reason, message = news
            self._told.setdefault(volume.name, {})[pod.uid] = message
            if message != last:
                self.api.event(pod, "Warning" if reason == "FailedAttachVolume" else "Normal", reason, message)

    def _on_pod(self, old: Object | None, new: Object | None) -> None:
        before = _by_claim(old) if old else []
        after = _by_claim(new) if new else []
        if before != after or (old is not None and new is not None and before and old.uid != new.uid):
            for key in (*before, *after):
                if name := dig(self.api.objects("PersistentVolumeClaim").get(key), ("spec", "volumeName")):
                    self.enqueue(("", name))

    def _on_node(self, old: Object | None, new: Object | None) -> None:
        node = new or old
        if node is None:
            return
        for attachment in self.api.index("VolumeAttachment", _by_node)[node.name]:
            for name in _by_volume(attachment):
                self.enqueue(("", name))
        if old is None:
            for pod in self.api.index("Pod", by_node)[node.name]:
                self._on_pod(None, pod)


def _multi_attach(volume: Object, holders: Sequence[Object]) -> str:
    why = "Volume is already exclusively attached to one node and can't be attached to another"
    if holders:
        why = f"Volume is already used by pod(s) {', '.join(pod.name for pod in holders)}"
    return f'Multi-Attach error for volume "{volume.name}" {why}'


def _seniority(pod: Object) -> bool:
    """Pods that have started come first."""
    return pods.phase(pod) == "Pending"


def _node_of(attachment: Object) -> str:
    node: str = attachment["spec"]["nodeName"]
    return node


def _by_node(attachment: Object) -> list[str]:
    return [_node_of(attachment)]


def _by_volume(attachment: Object) -> list[str]:
    name = dig(attachment, ("spec", "source", "persistentVolumeName"))
    return [name] if name else []


def _by_driver(volume: Object) -> list[str]:
    return [volume["spec"]["csi"]["driver"]] if "csi" in volume["spec"] else []


def _by_claim(pod: Object) -> list[Key]:
    """The claims that a pod needs on its node: from being bound until it has ended."""
    if "volumes" not in pod["spec"] or not pods.node_name(pod) or pods.is_finished(pod):
        return []
    return [(pod.namespace, name) for volume in pod["spec"]["volumes"] or () if (name := claim_name(pod, volume))]
