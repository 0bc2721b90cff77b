"""Copies each Secret that is labelled `mirror=true` into the namespace `backup`.

It is built as client-go's controllers are: one thread lists and watches into a cache, and workers take keys from a
queue. It knows nothing of the harness.
"""

import queue
import threading
import time

from kubernetes import client, watch
from urllib3.exceptions import HTTPError

TARGET = "backup"
RETRY_SECONDS = 15


class Mirror:
    def __init__(self):
        self.api = client.CoreV1Api()
        self.cache = {}
        self.lock = threading.Lock()
        self.keys = queue.Queue()

    def run(self, workers=2):
        for _ in range(workers):
            threading.Thread(target=self.work, daemon=True).start()
        while True:
            try:
                self.list_and_watch()
            except (client.ApiException, HTTPError):
                time.sleep(5)

    def list_and_watch(self):
        listed = self.api.list_namespaced_secret("default", label_selector="mirror=true")
        present = {secret.metadata.name: secret for secret in listed.items}
        for name in sorted({*self.cache, *present}):
            self.note(name, present.get(name))
        events = watch.Watch().stream(
            self.api.list_namespaced_secret,
            "default",
            label_selector="mirror=true",
            resource_version=listed.metadata.resource_version,
            timeout_seconds=1800,
        )
        for event in events:
            self.note(event["object"].metadata.name, None if event["type"] == "DELETED" else event["object"])

    def note(self, name, secret):
        with self.lock:
            self.cache[name] = secret
        self.keys.put(name)

    def work(self):
        while True:
            name = self.keys.get()
            try:
                self.reconcile(name)
            except (client.ApiException, HTTPError):
                retry = threading.Timer(RETRY_SECONDS, self.keys.put, [name])
                retry.start()

    def reconcile(self, name):
        with self.lock:  # Held across the requests, so that no worker overwrites a newer copy.
            secret = self.cache[name]
            if secret is None:
                self.api.delete_collection_namespaced_secret(TARGET, field_selector=f"metadata.name={name}")
                return
            copy = {"metadata": {"name": name}, "data": secret.data}
            try:
                self.api.replace_namespaced_secret(name, TARGET, copy)
            except client.ApiException as error:
                if error.status != 404:
                    raise
                self.api.create_namespaced_secret(TARGET, copy)


def main():
    Mirror().run()
