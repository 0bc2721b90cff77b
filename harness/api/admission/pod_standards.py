"""The controls of the Pod Security Standards `baseline` and `restricted`, in each release up to 1.34.

A control is a function that yields its name and the details if a pod fails it. The words are the real server's, since
tests and people search for them.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from harness.model.frozen import EMPTY, Json, dig

_LATEST = 34
_DEFAULT_CAPABILITIES = (
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE"),
    *("SETFCAP", "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
)
_CONFINING = ("RuntimeDefault", "Localhost")
_HARMLESS_VOLUMES = (
    *("configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim", "projected"),
    "secret",
)
# Each with the minor release from which it is allowed.
_SELINUX_TYPES = {"container_t": 0, "container_init_t": 0, "container_kvm_t": 0, "container_engine_t": 31}
_SYSCTLS = {
    "kernel.shm_rmid_forced": 0,
    "net.ipv4.ip_local_port_range": 0,
    "net.ipv4.ip_unprivileged_port_start": 0,
    "net.ipv4.ping_group_range": 0,
    "net.ipv4.tcp_syncookies": 0,
    "net.ipv4.ip_local_reserved_ports": 27,
    "net.ipv4.tcp_fin_timeout": 29,
    "net.ipv4.tcp_keepalive_intvl": 29,
    "net.ipv4.tcp_keepalive_probes": 29,
    "net.ipv4.tcp_keepalive_time": 29,
    "net.ipv4.tcp_rmem": 32,
    "net.ipv4.tcp_wmem": 32,
}
_HANDLERS = (
    ("livenessProbe",),
    ("readinessProbe",),
    ("startupProbe",),
    ("lifecycle", "postStart"),
    ("lifecycle", "preStop"),
)
_POD = None
"""In place of a container's name, for the pod's own security context."""

Found = Iterator[tuple[str, str]]
Settings = dict[str | None, Any]
"""The values of one field, by the name of the container that sets it."""


class _Subject:
    """A pod or a template, and the minor release by whose standards it is judged."""

    def __init__(self, pod: Json, release: int) -> None:
        self.release = release
        self.spec: Json = pod["spec"]
        self.annotations: Json = dig(pod, ("metadata", "annotations")) or EMPTY
        self.volumes: Sequence[Json] = self.spec.get("volumes", ())
        lists = ("initContainers", "containers", "ephemeralContainers")
        self.containers: dict[str, Json] = {each["name"]: each for key in lists for each in self.spec.get(key, ())}

    def settings(self, path: str, where: Callable[[Any], object] = lambda value: True) -> Settings:
        """Who sets a field of the security context to a value for which `where` holds."""
        keys = ("securityContext", *path.split("."))
        values = {name: dig(holder, keys) for name, holder in ((_POD, self.spec), *self.containers.items())}
        return {name: value for name, value in values.items() if value is not None and where(value)}

    def left_out_of(self, settings: Settings) -> list[str]:
        """The containers that have no such setting, not even from the pod."""
        return [] if _POD in settings else [name for name in self.containers if name not in settings]


def _quoted(values: Iterable[str]) -> str:
    return ", ".join(f'"{value}"' for value in values)


def _counted(noun: str, values: Sequence[object]) -> str:
    return noun if len(values) == 1 else f"{noun}s"


def _listed(noun: str, values: Sequence[str]) -> str:
    return f"{_counted(noun, values)} {_quoted(values)}"


def _who(setters: Iterable[str | None]) -> str:
    """Such as `pod and containers "a", "b"`."""
    everyone = list(setters)
    parts = ["pod"] if _POD in everyone else []
    if names := [name for name in everyone if name is not None]:
        parts.append(_listed("container", names))
    return " and ".join(parts)


def _use(noun: str, names: Sequence[str]) -> str:
    return f"{_listed(noun, names)} {'uses' if len(names) == 1 else 'use'}"


def _distinct(groups: Iterable[Iterable[str]]) -> list[str]:
    return sorted({value for group in groups for value in group})


def _assignment(key: str, value: str) -> str:
    return f"{key}={json.dumps(value, ensure_ascii=False)}"


def _app_armor(pod: _Subject) -> Found:
    unconfined = pod.settings("appArmorProfile.type", lambda kind: kind not in _CONFINING)
    annotations = sorted(
        _assignment(key, value)
        for key, value in pod.annotations.items()
        if key.startswith("container.apparmor.security.beta.kubernetes.io/")
        and value not in ("", "runtime/default")
        and not value.startswith("localhost/")
    )
    if values := [*_distinct([unconfined.values()]), *annotations]:
        setters = [_who(unconfined), _counted("annotation", annotations) if annotations else ""]
        details = f"{' and '.join(filter(None, setters))} must not set AppArmor profile type to {_quoted(values)}"
        yield _counted("forbidden AppArmor profile", values), details


def _added_beyond(pod: _Subject, allowed: Sequence[str]) -> str | None:
    added = pod.settings("capabilities.add", lambda names: any(name not in allowed for name in names))
    if not added:
        return None
    names = [name for name in _distinct(added.values()) if name not in allowed]
    return f"{_who(added)} must not include {_quoted(names)} in securityContext.capabilities.add"


def _default_capabilities(pod: _Subject) -> Found:
    if details := _added_beyond(pod, _DEFAULT_CAPABILITIES):
        yield "non-default capabilities", details


def _host_namespaces(pod: _Subject) -> Found:
    if shared := [f"{key}=true" for key in ("hostNetwork", "hostPID", "hostIPC") if pod.spec.get(key)]:
        yield "host namespaces", ", ".join(shared)


def _host_paths(pod: _Subject) -> Found:
    if names := [volume["name"] for volume in pod.volumes if "hostPath" in volume]:
        yield "hostPath volumes", _listed("volume", names)


def _host_ports(pod: _Subject) -> Found:
    by_container = {
        name: [str(port["hostPort"]) for port in container.get("ports", ()) if port.get("hostPort")]
        for name, container in pod.containers.items()
    }
    if ports := _distinct(by_container.values()):
        users = _use("container", [name for name, own in by_container.items() if own])
        yield "hostPort", f"{users} {_counted('hostPort', ports)} {', '.join(ports)}"


def _probed_hosts(pod: _Subject) -> Found:
    paths = [(*handler, action, "host") for handler in _HANDLERS for action in ("httpGet", "tcpSocket")]
    by_container = {
        name: [host for path in paths if (host := dig(container, path))] for name, container in pod.containers.items()
    }
    if hosts := _distinct(by_container.values()):
        users = _use("container", sorted(name for name, own in by_container.items() if own))
        yield "probe or lifecycle host", f"{users} {_listed('probe or lifecycle host', hosts)}"


def _privileged(pod: _Subject) -> Found:
    if setters := pod.settings("privileged", bool):
        yield "privileged", f"{_who(setters)} must not set securityContext.privileged=true"


def _proc_mount(pod: _Subject) -> Found:
    if unmasked := pod.settings("procMount", lambda kind: kind != "Default"):
        values = _quoted(_distinct([unmasked.values()]))
        yield "procMount", f"{_who(unmasked)} must not set securityContext.procMount to {values}"


def _selinux(pod: _Subject) -> Found:
    types = pod.settings("seLinuxOptions.type", lambda kind: _SELINUX_TYPES.get(kind, _LATEST + 1) > pod.release)
    users, roles = pod.settings("seLinuxOptions.user"), pod.settings("seLinuxOptions.role")
    problems = []
    if types:
        problems.append(_listed("type", _distinct([types.values()])))
    if users:
        problems.append("user may not be set")
    if roles:
        problems.append("role may not be set")
    if problems:
        setters = _who(name for name in pod.settings("seLinuxOptions") if name in types | users | roles)
        yield "seLinuxOptions", f"{setters} set forbidden securityContext.seLinuxOptions: {'; '.join(problems)}"


def _seccomp_annotations(pod: _Subject) -> Found:
    keys = [f"container.seccomp.security.alpha.kubernetes.io/{name}" for name in pod.containers]
    unconfined = sorted(
        _assignment(key, value)
        for key, value in pod.annotations.items()
        if key in ("seccomp.security.alpha.kubernetes.io/pod", *keys)
        and value not in ("runtime/default", "docker/default")
        and not value.startswith("localhost/")
    )
    if unconfined:
        yield "seccompProfile", f"forbidden {_counted('annotation', unconfined)} {', '.join(unconfined)}"


def _seccomp_not_unconfined(pod: _Subject) -> Found:
    if unconfined := pod.settings("seccompProfile.type", lambda kind: kind not in _CONFINING):
        values = _quoted(_distinct([unconfined.values()]))
        yield "seccompProfile", f"{_who(unconfined)} must not set securityContext.seccompProfile.type to {values}"


def _sysctls(pod: _Subject) -> Found:
    names = [sysctl["name"] for sysctl in dig(pod.spec, ("securityContext", "sysctls")) or ()]
    if unsafe := [name for name in names if _SYSCTLS.get(name, _LATEST + 1) > pod.release]:
        yield "forbidden sysctls", ", ".join(unsafe)


def _host_process(pod: _Subject) -> Found:
    if setters := pod.settings("windowsOptions.hostProcess", bool):
        yield "hostProcess", f"{_who(setters)} must not set securityContext.windowsOptions.hostProcess=true"


def _no_escalation(pod: _Subject) -> Found:
    if names := pod.left_out_of(pod.settings("allowPrivilegeEscalation", lambda is_allowed: not is_allowed)):
        details = f"{_who(names)} must set securityContext.allowPrivilegeEscalation=false"
        yield "allowPrivilegeEscalation != false", details


def _no_capabilities(pod: _Subject) -> Found:
    problems = []
    if names := pod.left_out_of(pod.settings("capabilities.drop", lambda dropped: "ALL" in dropped)):
        problems.append(f'{_who(names)} must set securityContext.capabilities.drop=["ALL"]')
    if details := _added_beyond(pod, ["NET_BIND_SERVICE"]):
        problems.append(details)
    if problems:
        yield "unrestricted capabilities", "; ".join(problems)


def _volume_types(pod: _Subject) -> Found:
    if volumes := [volume for volume in pod.volumes if volume.keys().isdisjoint(_HARMLESS_VOLUMES)]:
        types = _distinct(volume.keys() - {"name"} for volume in volumes)
        users = _use("volume", [volume["name"] for volume in volumes])
        yield "restricted volume types", f"{users} {_listed('restricted volume type', types)}"


def _non_root(pod: _Subject) -> Found:
    if setters := pod.settings("runAsNonRoot", lambda is_set: not is_set):
        yield "runAsNonRoot != true", f"{_who(setters)} must not set securityContext.runAsNonRoot=false"
    elif names := pod.left_out_of(pod.settings("runAsNonRoot")):
        yield "runAsNonRoot != true", f"pod or {_who(names)} must set securityContext.runAsNonRoot=true"


def _not_user_zero(pod: _Subject) -> Found:
    if setters := pod.settings("runAsUser", lambda user: user == 0):
        yield "runAsUser=0", f"{_who(setters)} must not set runAsUser=0"


def _seccomp_confined(pod: _Subject) -> Found:
    if unconfined := list(_seccomp_not_unconfined(pod)):
        yield from unconfined
    elif names := pod.left_out_of(pod.settings("seccompProfile")):
        wanted = 'securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost"'
        yield "seccompProfile", f"pod or {_who(names)} must set {wanted}"


class _Control(NamedTuple):
    """One rule of a standard, and the minor releases in which it holds."""

    check: Callable[[_Subject], Found]
    since: int = 0
    until: int = _LATEST
    replaces: Callable[[_Subject], Found] | None = None
    """The weaker control of `baseline` that it makes needless."""
    is_for_linux: bool = False
    """From 1.25, pods for Windows pass."""


# In the order of the server's messages.
_BASELINE = (
    _Control(_app_armor),
    _Control(_default_capabilities),
    _Control(_host_namespaces),
    _Control(_host_paths),
    _Control(_host_ports),
    _Control(_probed_hosts, since=34),
    _Control(_privileged),
    _Control(_proc_mount),
    _Control(_selinux),
    _Control(_seccomp_annotations, until=18),
    _Control(_seccomp_not_unconfined, since=19),
    _Control(_sysctls),
    _Control(_host_process),
)
_RESTRICTED = (
    *_BASELINE,
    _Control(_no_escalation, since=8, is_for_linux=True),
    _Control(_no_capabilities, since=22, replaces=_default_capabilities, is_for_linux=True),
    _Control(_volume_types, replaces=_host_paths),
    _Control(_non_root),
    _Control(_not_user_zero, since=23),
    _Control(_seccomp_confined, since=19, replaces=_seccomp_not_unconfined, is_for_linux=True),
)
_CONTROLS = {"baseline": _BASELINE, "restricted": _RESTRICTED}


def violations(pod: Json, level: str, release: int | None) -> list[tuple[str, str]]:
    """The controls that a pod or a template fails, with the details. `release` is the x of 1.x, or `None` for ours."""
    subject = _Subject(pod, _LATEST if release is None else min(release, _LATEST))
    controls = [control for control in _CONTROLS[level] if control.since <= subject.release <= control.until]
    replaced = [control.replaces for control in controls]
    if subject.release >= 25 and dig(subject.spec, ("os", "name")) == "windows":
        controls = [control for control in controls if not control.is_for_linux]
    return [found for control in controls if control.check not in replaced for found in control.check(subject)]
