"""kopf operators, a registry each, with bugs that a plain test misses. Each is followed by its mended version."""

import base64
import secrets
from contextlib import contextmanager

import kopf
from kubernetes import client


@contextmanager
def tolerating(status):
    try:
        yield
    except client.ApiException as error:
        if error.status != status:
            raise


new_password_on_retry, one_password = kopf.OperatorRegistry(), kopf.OperatorRegistry()


@kopf.on.create("databases", registry=new_password_on_retry)
def hand_out_a_fresh_password(name, namespace, **_):
    """A second attempt keeps the server's Secret, and gives the clients another password."""
    password = secrets.token_hex(8)
    for suffix in ("server", "client"):
        _ensure_password(namespace, f"{name}-{suffix}", password)


@kopf.on.create("databases", registry=one_password)
def hand_out_the_stored_password(name, namespace, **_):
    _ensure_password(namespace, f"{name}-server", secrets.token_hex(8))
    stored = client.CoreV1Api().read_namespaced_secret(f"{name}-server", namespace).data["password"]
    _ensure_password(namespace, f"{name}-client", base64.b64decode(stored).decode())


def _ensure_password(namespace, name, password):
    with tolerating(409):
        body = {"metadata": {"name": name}, "stringData": {"password": password}}
        client.CoreV1Api().create_namespaced_secret(namespace, body)


cleanup_on_event, cleanup_with_finalizer = kopf.OperatorRegistry(), kopf.OperatorRegistry()


@kopf.on.event("databases", registry=cleanup_on_event)
def unlist_if_deleted(type, name, **_):
    """No event comes for what was deleted while the operator was away, and kopf does not retry this kind of handler."""
    if type == "DELETED":
        unlist(name)


@kopf.on.delete("databases", registry=cleanup_with_finalizer)
def unlist(name, **_):
    client.CoreV1Api().patch_namespaced_config_map("directory", "default", {"data": {name: None}})


@kopf.on.create("databases", registry=cleanup_on_event)
@kopf.on.create("databases", registry=cleanup_with_finalizer)
def enlist(name, **_):
    client.CoreV1Api().patch_namespaced_config_map("directory", "default", {"data": {name: "listed"}})


replace_what_exists, replace_or_create = kopf.OperatorRegistry(), kopf.OperatorRegistry()


@kopf.on.create("databases", registry=replace_what_exists)
def replace_settings(name, namespace, spec, **_):
    """Immutable settings are deleted and made anew. An attempt that got no further than deleting looks like success."""
    with tolerating(404):
        client.CoreV1Api().delete_namespaced_config_map(name, namespace)
        _create_settings(name, namespace, spec)


@kopf.on.create("databases", registry=replace_or_create)
def ensure_settings(name, namespace, spec, **_):
    with tolerating(404):
        client.CoreV1Api().delete_namespaced_config_map(name, namespace)
    _create_settings(name, namespace, spec)


def _create_settings(name, namespace, spec):
    body = {"metadata": {"name": name}, "immutable": True, "data": {"size": spec["size"]}}
    client.CoreV1Api().create_namespaced_config_map(namespace, body)
