"""`AdmissionRequest`: a write as policies and webhooks are shown it, in wire format.

A `Write` holds what the server needs, such as the pod that a binding is for. Policies and webhooks see what the client
sent, such as the Binding, and in the version that they asked for.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from harness.api import errors
from harness.api.access.attributes import Attributes
from harness.api.admission.component_users import user_shown
from harness.api.bodies import in_namespace, read_built_in, typed_body
from harness.api.kinds import Kind
from harness.api.options import SERVER_ITSELF, DeleteOptions
from harness.api.users import account_name, user_named
from harness.api.validation.causes import invalid
from harness.api.versions import between
from harness.api.write import Write
from harness.model.frozen import EMPTY, Json, dig, merge
from harness.model.objects import Object, is_terminating, with_metadata
from harness.model.pods import first_grace_period

if TYPE_CHECKING:
    from harness.api.cel import Variables

_SUBRESOURCE_KINDS = {
    "binding": ("", "v1", "Binding"),
    "eviction": ("policy", "v1", "Eviction"),
    "exec": ("", "v1", "PodExecOptions"),
    "scale": ("autoscaling", "v1", "Scale"),
}


class AdmissionRequest:
    """One write, in the version of `kind`. Each part is built when it is first asked for."""

    def __init__(self, write: Write, kind: Kind | None = None, *, is_mutating: bool = False) -> None:
        self.write = write
        self.kind = kind or write.kind
        self.is_mutating = is_mutating

    @property
    def namespace(self) -> str:
        """A Namespace counts as being in itself."""
        if self.kind.resource == "namespaces":
            return self.write.new.name
        return self.write.new.namespace if self.kind.namespaced else ""

    @cached_property
    def object(self) -> Json | None:
        """`None` for a delete."""
        write = self.write
        if write.operation == "DELETE":
            return None
        if write.subresource in ("binding", "eviction", "exec"):
            return self._subresource_body()
        owned = with_metadata(write.new, managedFields=write.owners) if write.owners else write.new
        return self._converted(with_metadata(owned, **dict.fromkeys(self._set_later)))

    def read_back(self, patched: Any) -> Object:
        """What `write.new` becomes, given a changed `object`. Raises `ApiError` if that is no longer of its kind."""
        write = self.write
        if write.subresource in ("eviction", "exec"):
            return write.new
        if write.subresource == "binding":
            binding = read_built_in("v1", "Binding", patched, SERVER_ITSELF)
            bound = merge(write.new, {"spec": {"nodeName": dig(binding, ("target", "name"))}})
            return with_metadata(Object(bound), annotations={**write.new.annotations, **binding.annotations} or None)
        if write.subresource == "scale":
            return read_built_in("autoscaling/v1", "Scale", patched, SERVER_ITSELF)
        obj = self.kind.decode(typed_body(self.kind, patched), write.new if self.kind is write.kind else None)[0]
        if self.kind is not write.kind:
            obj = between(self.kind, write.kind, obj)
        kept = {key: write.new["metadata"].get(key) for key in (*self._set_later, "managedFields")}
        if obj.name:
            kept.pop("name", None)
        if write.old is not None and obj.name != write.old.name:
            raise errors.invalid(write.kind, obj.name, [invalid("metadata.name", obj.name, "field is immutable")])
        return in_namespace(with_metadata(obj, **kept), write.new.namespace)

    @property
    def _set_later(self) -> tuple[str, ...]:
        """The metadata that a real server gives a new object only after mutating admission."""
        if not self.is_mutating or self.write.old is not None:
            return ()
        return ("uid", "creationTimestamp", *(["name"] if self.write.call.has_generated_name else []))

    @cached_property
    def old_object(self) -> Json | None:
        """`None` unless it is an update or a delete."""
        old = self.write.old
        return self._converted(old) if old is not None and self.write.operation in ("UPDATE", "DELETE") else None

    @cached_property
    def attributes(self) -> Json:
        """An AdmissionReview's `request`, without `uid`, `object` and `oldObject`. It is `request` in CEL."""
        write = self.write
        named = {
            "name": "" if "name" in self._set_later else write.new.name,
            "namespace": self.namespace,
            "subResource": write.subresource,
            "requestSubResource": write.subresource,
        }
        return {
            "kind": self._kind_of(self.kind),
            "resource": _resource_of(self.kind),
            "requestKind": self._kind_of(write.kind),
            "requestResource": _resource_of(write.kind),
            **{key: value for key, value in named.items() if value},
            "operation": write.operation,
            "userInfo": user_shown(write).to_user_info(),
            "dryRun": write.dry_run or write.runtime.log.muted,  # `explain` is a dry run too.
            "options": self._options(),
        }

    def variables(self, params: Json | None = None, namespace: Json | None = None) -> Variables:
        """What CEL expressions are evaluated on. Match conditions get no `namespaceObject`."""
        from harness.api import cel

        resource = _resource_of(self.write.kind)
        this_resource = {
            "group": resource["group"],
            "resource": resource["resource"],
            "subresource": self.write.subresource or "",
            "namespace": self.namespace,
            "name": self.write.new.name,
        }
        values = {
            "object": self.object,
            "oldObject": self.old_object,
            "request": self.attributes,
            "params": params,
            "namespaceObject": namespace,
            "authorizer": EMPTY,
            "authorizer.requestResource": this_resource,
        }
        return cel.Variables(values, self._authorize)

    def _authorize(self, question: Json) -> tuple[bool, str]:
        attributes, user = dict(question), user_shown(self.write)
        if account := attributes.pop("serviceAccount", None):
            user = user_named(account_name(*account))
        named = {key: value for key, value in attributes.items() if key in Attributes._fields}
        return self.write.access.decide(Attributes(user, **named))

    def _converted(self, obj: Object) -> Object:
        if self.kind is self.write.kind or self.write.subresource == "scale":
            return obj
        return between(self.write.kind, self.kind, obj)

    def _kind_of(self, kind: Kind) -> Json:
        parts = _SUBRESOURCE_KINDS.get(self.write.subresource or "", (kind.group, kind.version, kind.kind))
        return dict(zip(("group", "version", "kind"), parts, strict=True))

    def _subresource_body(self) -> Json:
        write, options = self.write, self.write.call.options
        group, version, kind = _SUBRESOURCE_KINDS[write.subresource or ""]
        body: dict[str, Any] = {"apiVersion": f"{group}/{version}".removeprefix("/"), "kind": kind}
        if write.subresource == "exec":
            given = {"container": options.container, "command": options.command, "stdin": options.stdin is not None}
            return body | {"stdout": True, "stderr": True} | {key: value for key, value in given.items() if value}
        body["metadata"] = {"name": write.new.name, "namespace": write.new.namespace}
        if write.subresource == "binding":
            body["target"] = {"kind": "Node", "name": write.new["spec"]["nodeName"]}
        elif deletion := _deletion_fields(options):
            body["deleteOptions"] = deletion
        return body

    def _options(self) -> Json | None:
        write = self.write
        if write.operation == "CONNECT":
            return None
        options: dict[str, Any] = {"apiVersion": "meta.k8s.io/v1", "kind": f"{write.operation.title()}Options"}
        if write.dry_run:
            options["dryRun"] = ["All"]
        if write.operation != "DELETE":
            return options
        if write.kind.resource == "pods" and not is_terminating(write.new):
            grace = first_grace_period(write.new, write.call.options.grace_period)
            return options | _deletion_fields(write.call.options) | {"gracePeriodSeconds": grace}
        return options | _deletion_fields(write.call.options)


def _resource_of(kind: Kind) -> Json:
    return {"group": kind.group, "version": kind.version, "resource": kind.plural}


def _deletion_fields(options: DeleteOptions) -> dict[str, Any]:
    preconditions = {key: value for key, value in (("uid", options.uid), ("resourceVersion", options.version)) if value}
    fields = {
        "gracePeriodSeconds": options.grace_period,
        "propagationPolicy": options.propagation,
        "preconditions": preconditions or None,
    }
    return {key: value for key, value in fields.items() if value is not None}
