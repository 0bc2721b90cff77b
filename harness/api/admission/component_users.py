"""The users as whom policies and webhooks see the built-in components.

Components are never refused, so their calls carry the administrator. But policies and webhooks often exempt a
controller by its account, or all of `system:masters`, and so must be shown the user that a real cluster would show.
"""

from __future__ import annotations

from harness.api.users import ADMINISTRATOR, AUTHENTICATED, User, account_name, user_named
from harness.api.write import Write
from harness.model.pods import node_name

_SAME_AS_ACTOR = (
    "attachdetach-controller",
    "cluster-autoscaler",
    "clusterrole-aggregation-controller",
    "cronjob-controller",
    "csi-attacher",
    "deployment-controller",
    "descheduler",
    "disruption-controller",
    "endpoint-controller",
    "endpointslice-controller",
    "ephemeral-volume-controller",
    "horizontal-pod-autoscaler",
    "job-controller",
    "namespace-controller",
    "node-controller",
    "pod-garbage-collector",
    "replicaset-controller",
    "replication-controller",
    "resourcequota-controller",
    "statefulset-controller",
    "ttl-after-finished-controller",
)
_ACCOUNTS = {actor: actor for actor in _SAME_AS_ACTOR} | {
    "csrapproving-controller": "certificate-controller",
    "csrcleaner-controller": "certificate-controller",
    "csrsigning-controller": "certificate-controller",
    "daemonset-controller": "daemon-set-controller",
    "endpointslice-mirroring-controller": "endpointslicemirroring-controller",
    "garbage-collector": "generic-garbage-collector",
    "persistentvolume-controller": "persistent-volume-binder",
    "serviceaccount-controller": "service-account-controller",
    "taint-eviction-controller": "node-controller",
}
"""Each actor's service account in `kube-system`."""
_USERS = {"scheduler": "system:kube-scheduler", "serviceaccount-token-controller": "system:kube-controller-manager"}


def user_shown(write: Write) -> User:
    """The write's own user, unless a built-in component makes it."""
    actor = write.call.actor
    if write.user is not ADMINISTRATOR:
        return write.user
    if actor == "agent":
        node = node_name(write.new) if write.kind.resource == "pods" else write.new.name
        return User(f"system:node:{node}", ("system:nodes", AUTHENTICATED))
    if actor == "serviceaccount-controller" and write.kind.resource == "configmaps":
        return user_named(account_name("kube-system", "root-ca-cert-publisher"))
    if actor in _ACCOUNTS:
        return user_named(account_name("kube-system", _ACCOUNTS[actor]))
    return user_named(_USERS[actor]) if actor in _USERS else ADMINISTRATOR
