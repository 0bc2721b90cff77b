"""What a kubelet says of its node when it registers it: conditions, `nodeInfo`, its port, and the Events of its start.

A kubelet creates its Node with all of this in place. Here the test creates the Node, so an admission step fills it in,
and no second write is needed. What the test gave is kept. Loaded nodes pass no admission, and stay as they are.
"""

from __future__ import annotations

from functools import lru_cache
from hashlib import blake2b
from uuid import UUID

from harness.agent.nodes import status
from harness.api import Api, Write
from harness.model.conditions import conditions_of, holds
from harness.model.frozen import EMPTY, FrozenDict, FrozenList, Json, dig
from harness.model.objects import Object
from harness.model.version import KUBERNETES_VERSION

KUBELET_PORT = 10250
_ENDPOINTS = FrozenDict(kubeletEndpoint=FrozenDict(Port=KUBELET_PORT))


class Registration:
    """Completes each node that is created `Ready`. One that is not has no kubelet yet, and is left alone."""

    def __init__(self, api: Api, reporter: Api) -> None:
        self._api = api
        self._reporter = reporter
        self._unannounced: dict[str, str] = {}  # The uids of new nodes, by name.
        api.admit_as(None, "nodes", self._complete, operations=["CREATE"])

    def _complete(self, write: Write) -> Object | None:
        node = write.new
        if not holds(node, "Ready"):
            return None
        if not write.dry_run:
            if not self._unannounced:
                self._api.call_soon(self._announce)
            self._unannounced[node.name] = node.uid
        given = node["status"]
        return Object(
            node,
            status=FrozenDict(
                given,
                conditions=_conditions(node, self._api.clock.timestamp),
                nodeInfo=_node_info(node),
                daemonEndpoints=given["daemonEndpoints"] if _has_port(given) else _ENDPOINTS,
            ),
        )

    def _announce(self) -> None:
        created = self._unannounced
        self._unannounced = {}
        for name, uid in created.items():
            node = self._api.find("Node", name)
            if node is not None and node.uid == uid:  # Its creation may have failed after all.
                status.announce_start(self._reporter, node)
                status.announce(self._reporter, node, "NodeReady")


def next_boot_id(node: Object) -> str:
    """The id that a node has after a reboot."""
    return str(UUID(bytes=_digest(f"{node.uid}/{dig(node, ('status', 'nodeInfo', 'bootID'))}"), version=4))


def _has_port(given: Json) -> bool:
    return bool(dig(given, ("daemonEndpoints", "kubeletEndpoint", "Port")))


def _conditions(node: Object, now: str) -> FrozenList:
    """The node's own conditions, and the kubelet's four with `Ready` last."""
    given = {condition["type"]: condition for condition in conditions_of(node)}
    conditions = [condition for type_, condition in given.items() if type_ not in status.HEALTHY]
    for type_, is_true in status.HEALTHY.items():
        own = given.get(type_, EMPTY)
        usual = _timed_condition(type_, own["status"] == "True" if own else is_true, now)
        filled = {key: value for key, value in own.items() if value and value != usual.get(key)}
        conditions.append(FrozenDict(usual, **filled) if filled else usual)
    return FrozenList(conditions)


@lru_cache(maxsize=16)
def _timed_condition(type_: str, is_true: bool, now: str) -> FrozenDict:
    """Cached, so that nodes which are created together share their conditions."""
    return FrozenDict(status.condition(type_, is_true, now), lastTransitionTime=now)


def _node_info(node: Object) -> FrozenDict:
    machine = _digest(node.uid).hex()
    usual = {
        "machineID": machine,
        "systemUUID": str(UUID(machine)),
        "bootID": next_boot_id(node),
        "kernelVersion": "6.1.0",
        "osImage": "kube-harness",
        "containerRuntimeVersion": "containerd://2.1.0",
        "kubeletVersion": KUBERNETES_VERSION,
        "kubeProxyVersion": "",
        "operatingSystem": node.labels.get("kubernetes.io/os", "linux"),
        "architecture": node.labels.get("kubernetes.io/arch", "amd64"),
    }
    given = node["status"].get("nodeInfo") or EMPTY
    return FrozenDict(usual, **{key: value for key, value in given.items() if value})


def _digest(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=16).digest()
