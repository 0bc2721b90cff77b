"""Checks of the security contexts of pods and containers."""

from __future__ import annotations

import re
from collections.abc import Iterator

from harness.api.validation.causes import Cause, forbidden, invalid, missing, under, unsupported
from harness.api.validation.checks import between, each, holds, one_of, required, struct, unique
from harness.api.validation.names import dns_subdomain, relative_path
from harness.model.frozen import EMPTY, Json, dig

_SYSCTL = r"^([a-z0-9]([-_a-z0-9]*[a-z0-9])?[\./])*[a-z0-9]([-_a-z0-9]*[a-z0-9])?$"
_PROFILE_TYPES = ("Localhost", "RuntimeDefault", "Unconfined")
_LINUX_ONLY = ("appArmorProfile", "seLinuxOptions", "seccompProfile", "runAsUser", "runAsGroup")
_LINUX_ONLY_FOR_PODS = (
    *_LINUX_ONLY,
    "fsGroup",
    "fsGroupChangePolicy",
    "sysctls",
    "supplementalGroups",
    "supplementalGroupsPolicy",
    "seLinuxChangePolicy",
)
_LINUX_ONLY_FOR_CONTAINERS = (
    *_LINUX_ONLY,
    "capabilities",
    "readOnlyRootFilesystem",
    "privileged",
    "allowPrivilegeEscalation",
    "procMount",
)

_id = between(0, 2**31 - 1)


def _seccomp(profile: Json) -> Iterator[Cause]:
    if not profile["type"]:
        yield missing("type", "type is required when seccompProfile is set")
    else:
        yield from under("type", one_of(*_PROFILE_TYPES)(profile["type"]))
    if profile["type"] != "Localhost":
        if "localhostProfile" in profile:
            yield invalid("localhostProfile", profile, "can only be set when seccomp type is Localhost")
    elif "localhostProfile" in profile:
        yield from under("localhostProfile", relative_path(profile["localhostProfile"]))
    else:
        yield missing("localhostProfile", "must be set when seccomp type is Localhost")


def _app_armor(profile: Json) -> Iterator[Cause]:
    name = profile.get("localhostProfile")
    if not profile["type"]:
        yield missing("type", "type is required when appArmorProfile is set")
    elif profile["type"] not in _PROFILE_TYPES:
        yield unsupported("type", profile["type"], _PROFILE_TYPES)
    elif profile["type"] != "Localhost":
        if name is not None:
            yield invalid("localhostProfile", name, "can only be set when AppArmor type is Localhost")
    elif not name:
        yield missing("localhostProfile", "must be set when AppArmor type is Localhost")
    elif name != name.strip():
        yield invalid("localhostProfile", name, "must not be padded with whitespace")


def _no_hidden_escalation(context: Json) -> Iterator[Cause]:
    if context.get("allowPrivilegeEscalation") is False:
        if context.get("privileged"):
            yield invalid("", context, "cannot set `allowPrivilegeEscalation` to false and `privileged` to true")
        if "CAP_SYS_ADMIN" in context.get("capabilities", EMPTY).get("add", ()):
            yield invalid(
                "", context, "cannot set `allowPrivilegeEscalation` to false and `capabilities.Add` CAP_SYS_ADMIN"
            )


_common = struct(
    runAsUser=_id,
    runAsGroup=_id,
    seccompProfile=_seccomp,
    appArmorProfile=_app_armor,
    windowsOptions=struct(
        gmsaCredentialSpecName=dns_subdomain,
        gmsaCredentialSpec=holds(bool, "gmsaCredentialSpec cannot be an empty string"),
        runAsUserName=holds(bool, "runAsUserName cannot be an empty string"),
    ),
)
of_container = struct(_common, _no_hidden_escalation, procMount=one_of("Default", "Unmasked"))
_sysctl_name = holds(
    lambda name: len(name) <= 253 and re.fullmatch(_SYSCTL, name),
    f"must have at most 253 characters and match regex {_SYSCTL}",
)
of_pod = struct(
    _common,
    fsGroup=_id,
    supplementalGroups=each(_id),
    sysctls=each(struct(name=required(_sysctl_name)), unique("name")),
    fsGroupChangePolicy=one_of("Always", "OnRootMismatch"),
    supplementalGroupsPolicy=one_of("Merge", "Strict"),
    seLinuxChangePolicy=one_of("Recursive"),
)


def sysctls_stay_in_pod(spec: Json) -> Iterator[Cause]:
    for index, sysctl in enumerate(spec["securityContext"].get("sysctls", ())):
        for key, prefixes in (
            ("hostNetwork", ("net.",)),
            ("hostIPC", ("kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue.")),
        ):
            if key in spec and sysctl["name"].replace("/", ".").startswith(prefixes):
                yield invalid(
                    f"securityContext.sysctls[{index}].name",
                    sysctl["name"],
                    f"may not be specified when '{key}' is true",
                )


def host_processes(spec: Json, containers: list[Json]) -> Iterator[Cause]:
    route = ("securityContext", "windowsOptions", "hostProcess")
    flags = [dig(spec, route) if (own := dig(container, route)) is None else own for container in containers]
    if any(flags) and not all(flags):
        yield invalid(
            "", "", "If pod contains any hostProcess containers then all containers must be HostProcess containers"
        )
    if any(flags) and "hostNetwork" not in spec:
        yield invalid("hostNetwork", False, "hostNetwork must be true if pod contains any hostProcess containers")


def suits_os(spec: Json, containers: list[tuple[str, Json]]) -> Iterator[Cause]:
    """Whether the fields of a pod's spec, and of its containers at the given paths, exist on the pod's `os`."""
    system = spec["os"]["name"]
    contexts = [("securityContext", spec["securityContext"], _LINUX_ONLY_FOR_PODS)] + [
        (f"{path}.securityContext", each.get("securityContext", EMPTY), _LINUX_ONLY_FOR_CONTAINERS)
        for path, each in containers
    ]
    if system == "linux":
        detail = "windows options cannot be set for a linux pod"
        yield from (
            forbidden(f"{path}.windowsOptions", detail) for path, context, _ in contexts if "windowsOptions" in context
        )
    elif system == "windows":
        fields = [key for key in ("hostUsers", "hostPID", "hostIPC", "shareProcessNamespace") if key in spec]
        fields += [f"{path}.{key}" for path, context, keys in contexts for key in keys if key in context]
        yield from (forbidden(field, "cannot be set for a windows pod") for field in fields)
    else:
        yield (unsupported("os", system, ("linux", "windows")) if system else missing("os.name"))
