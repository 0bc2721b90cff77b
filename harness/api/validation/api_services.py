"""The rules of APIServices."""

from __future__ import annotations

from collections.abc import Iterator

from harness.api.validation.causes import Cause, invalid, missing, under
from harness.api.validation.checks import between, required, struct
from harness.api.validation.metadata import Rules
from harness.api.validation.names import dns_subdomain, letter_label, path_segment
from harness.model.frozen import Json

_service = struct(
    namespace=required(),
    name=required(),
    port=between(1, 65535, "port is not valid: must be between 1 and 65535, inclusive"),
)


def _name(api_service: Json) -> Iterator[Cause]:
    name, spec = api_service["metadata"].get("name"), api_service["spec"]
    expected = f"{spec.get('version', '')}.{spec.get('group', '')}"
    if name and name != expected:
        yield invalid("metadata.name", name, f'must be `spec.version+"."+spec.group`: "{expected}"')


def _backend(spec: Json) -> Iterator[Cause]:
    if "group" not in spec and spec.get("version") != "v1":
        yield missing("group", "only v1 may have an empty group and it better be legacy kube")
    yield from under("version", letter_label(spec.get("version", "")))
    if "service" not in spec:
        for key in ("caBundle", "insecureSkipTLSVerify"):
            if key in spec:
                yield invalid(key, spec[key], f"local APIs may not have {key}")
    elif "caBundle" in spec and "insecureSkipTLSVerify" in spec:
        yield invalid("insecureSkipTLSVerify", True, "may not be true if caBundle is present")


_spec = struct(
    _backend,
    group=dns_subdomain,
    groupPriorityMinimum=between(1, 20000, "must be positive and less than 20000"),
    versionPriority=between(1, 1000, "must be positive and less than 1000"),
    service=_service,
)
API_SERVICE = Rules(struct(_name, spec=_spec), name=path_segment, allows_bare_finalizers=True)
