"""Controllers on threads, with bugs that a plain test misses. Each is followed by its mended version."""

import queue
import threading
import time

from kubernetes import client, watch
from reconcilers import NAMESPACE, create_unless_exists
from urllib3.exceptions import HTTPError

RETRIED = (client.ApiException, HTTPError)


class Controller:
    """As client-go's: a thread for each kind keeps a cache, and a worker reconciles each name that had news."""

    kinds = ()

    def __init__(self):
        self.api = client.CoreV1Api()
        self.caches = {}
        self.names = queue.Queue()

    @classmethod
    def main(cls):
        self = cls()
        for kind in self.kinds:
            threading.Thread(target=self.inform, args=[kind], daemon=True).start()
        while True:
            name = self.names.get()
            while len(self.caches) < len(self.kinds):
                time.sleep(1)
            try:
                self.reconcile(name)
            except RETRIED:
                threading.Timer(5, self.names.put, [name]).start()

    def inform(self, kind):
        lister = getattr(self.api, f"list_namespaced_{kind}")
        while True:
            try:
                listed = lister(NAMESPACE, label_selector="app", resource_version="0")
                self.fill(kind, {obj.metadata.name: obj for obj in listed.items})
                version = listed.metadata.resource_version
                for event in watch.Watch().stream(lister, NAMESPACE, label_selector="app", resource_version=version):
                    self.note(kind, event["object"], is_gone=event["type"] == "DELETED")
            except RETRIED:
                time.sleep(5)

    def fill(self, kind, listed):
        known, self.caches[kind] = self.caches.get(kind, {}), listed
        for obj in {**known, **listed}.values():
            self.names.put(obj.metadata.labels["app"])

    def note(self, kind, obj, is_gone):
        self.caches[kind][obj.metadata.name] = obj
        if is_gone:
            del self.caches[kind][obj.metadata.name]
        self.names.put(obj.metadata.labels["app"])


class CountingWorkers(Controller):
    """Counts its pods in the cache, which may not have the one that it has just made."""

    kinds = ("config_map", "pod")

    def reconcile(self, app):
        pods = [pod for pod in self.caches["pod"].values() if pod.metadata.labels["app"] == app]
        if app in self.caches["config_map"] and not pods:
            spec = {"containers": [{"name": "main", "image": "worker:1"}]}
            metadata = {"labels": {"app": app}, **self.naming(app)}
            create_unless_exists(self.api.create_namespaced_pod, {"metadata": metadata, "spec": spec})

    def naming(self, app):
        return {"generateName": f"{app}-"}


class NamedWorkers(CountingWorkers):
    def naming(self, app):
        return {"name": f"{app}-0"}


class Mirror(Controller):
    """Keeps a Secret for each ConfigMap."""

    kinds = ("config_map",)

    def reconcile(self, app):
        if app in self.caches["config_map"]:
            create_unless_exists(self.api.create_namespaced_secret, {"metadata": {"name": app, "labels": {"app": app}}})
        else:
            self.api.delete_collection_namespaced_secret(NAMESPACE, label_selector=f"app={app}")


class ForgetfulMirror(Mirror):
    """Takes a new list as so many additions, and so never learns of what went while it was not watching."""

    def fill(self, kind, listed):
        super().fill(kind, {**self.caches.get(kind, {}), **listed})


class ThoroughMirror(Mirror):
    """It also watches its own Secrets, and so finds those that were orphaned while it was down."""

    kinds = ("config_map", "secret")


class VolumesByName(Controller):
    """After a restart, an old cache shows the last owner's end again, and the volume of the new owner is deleted."""

    kinds = ("config_map",)

    def reconcile(self, app):
        owner = self.caches["config_map"].get(app)
        if owner is None:
            return
        if owner.metadata.deletion_timestamp:
            self.api.delete_collection_namespaced_persistent_volume_claim(NAMESPACE, label_selector=self.of(owner))
            self.release(owner)
        elif not self.api.list_namespaced_persistent_volume_claim(NAMESPACE, label_selector=self.of(owner)).items:
            self.claim(owner)

    def of(self, owner):
        return f"app={owner.metadata.name}"

    def claim(self, owner):
        name, uid = owner.metadata.name, owner.metadata.uid
        current = self.api.list_namespaced_config_map(NAMESPACE, field_selector=f"metadata.name={name}").items
        if any(each.metadata.uid == uid for each in current):
            spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
            body = {"metadata": {"name": name, "labels": {"app": name, "owner": uid}}, "spec": spec}
            self.api.create_namespaced_persistent_volume_claim(NAMESPACE, body)

    def release(self, owner):
        try:
            patch = {"metadata": {"resourceVersion": owner.metadata.resource_version, "finalizers": None}}
            self.api.patch_namespaced_config_map(owner.metadata.name, NAMESPACE, patch)
        except client.ApiException as error:
            if error.status != 404:
                raise


class VolumesByUid(VolumesByName):
    def of(self, owner):
        return f"owner={owner.metadata.uid}"
