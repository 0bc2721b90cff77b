"""Which servers are real: those that the user's kubeconfigs and in-cluster settings name.

The files are read only when a connection has to be judged, and again when they have changed.
"""

from __future__ import annotations

import ipaddress
import json
import os
import socket
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

from harness.core.virtual_time.timekeeper import in_real_time

DOMAIN = "kube-harness.invalid"
"""Of clusters in process. No resolver answers for it, so a program that we can't intercept gets nowhere."""
INHERITED = "KUBE_HARNESS_USER_SETTINGS"
"""The variable from which a child process, such as a worker of pytest-xdist, learns the settings that we replaced."""

_PORTS = {"http": 80, "ws": 80, "socks5": 1080, "socks5h": 1080}
_LOOPBACK = "127.0.0.1"
_IN_CLUSTER_NAMES = (
    "kubernetes",
    "kubernetes.default",
    "kubernetes.default.svc",
    "kubernetes.default.svc.cluster.local",
)
_LARGEST_KUBECONFIG = 1 << 22


class Address(NamedTuple):
    """A host, in lower case and without brackets, and a port."""

    host: str
    port: int

    @classmethod
    def of(cls, host: str | bytes, port: int) -> Self:
        text = host if isinstance(host, str) else bytes(host).decode(errors="replace")
        return cls(text.strip("[]").rstrip(".").lower(), port)

    @property
    def is_made_up(self) -> bool:
        return self.host.endswith(DOMAIN)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


Servers = dict[Address, str]
"""Real servers, each with what names it."""

our_settings: set[str] = set()
"""The kubeconfig paths and the addresses that the harness has put in the environment. They are not the user's."""
served: set[Address] = set()
"""Where this process serves its own clusters over HTTPS."""


def address_of(url: str) -> Address | None:
    """A kubeconfig may leave out the scheme. `None` if no client could connect to it."""
    try:
        parts = urlsplit(url if "://" in url else f"https://{url}")
        return Address.of(parts.hostname, parts.port or _PORTS.get(parts.scheme, 443)) if parts.hostname else None
    except ValueError:
        return None


class Settings(NamedTuple):
    """What an environment says about real clusters."""

    kubeconfigs: str
    directory: str
    home: str
    in_cluster: str

    @classmethod
    def of_environment(cls, variables: Mapping[str, str] = os.environ, directory: str | None = None) -> Self:
        kubeconfigs = variables.get("KUBECONFIG", "")
        host = variables.get("KUBERNETES_SERVICE_HOST", "")
        in_cluster = str(Address.of(host, 0)).removesuffix("0") + variables.get("KUBERNETES_SERVICE_PORT", "443")
        return cls(
            "" if kubeconfigs in our_settings else kubeconfigs,
            directory or _working_directory(),
            variables.get("HOME") or os.path.expanduser("~"),  # noqa: PTH111
            in_cluster if host and in_cluster not in our_settings else "",
        )

    def servers(self) -> Servers:
        found: Servers = {}
        for path in self.files():
            found |= _servers_of_file(path)
        if (address := address_of(self.in_cluster)) is not None:
            found[address] = "KUBERNETES_SERVICE_HOST"
        return found

    def leads_to(self, other: Settings) -> bool:
        """Whether these variables name one of the other's kubeconfigs, or its in-cluster server."""
        if self.in_cluster and self.in_cluster == other.in_cluster:
            return True
        named = set(map(os.path.realpath, self._named_files()))
        return bool(named) and not named.isdisjoint(map(os.path.realpath, other.files()))

    def files(self) -> Iterator[Path]:
        """People keep other kubeconfigs beside the default one, and choose them by path."""
        folder = Path(self.home, ".kube")
        yield from folder.glob("*")
        yield from folder.glob("config*/*")
        yield from self._named_files()

    def _named_files(self) -> Iterator[Path]:
        for path in filter(None, self.kubeconfigs.split(os.pathsep)):
            yield Path(self.home, path[2:]) if path.startswith("~/") else Path(self.directory, path)


def _working_directory() -> str:
    try:
        return os.getcwd()  # noqa: PTH109
    except FileNotFoundError:
        return os.sep


lasting_settings: set[Settings] = {Settings(*fields) for fields in json.loads(os.environ.get(INHERITED, "[]"))}
"""Those that the process began with. A client that was built from them may be used at any time."""


def as_inherited(settings: Iterable[Settings]) -> str:
    return json.dumps(sorted(each for each in settings))


def real_servers(settings: Iterable[Settings]) -> Servers:
    found = {Address(name, 443): "the in-cluster DNS" for name in _IN_CLUSTER_NAMES[1:]}
    with in_real_time():  # Or, in a container, the variables and files would be the pod's.
        for each in {*lasting_settings, *settings, Settings.of_environment()}:
            found |= each.servers()
    return found


def servers_of_kubeconfig(document: Any, source: str) -> Servers:
    """Those of all its contexts, with their proxies."""
    entries = document.get("clusters") if isinstance(document, dict) else None
    if not isinstance(entries, list):
        return {}
    clusters = [entry.get("cluster") for entry in entries if isinstance(entry, dict)]
    urls = [cluster.get(key) for cluster in clusters if isinstance(cluster, dict) for key in ("server", "proxy-url")]
    addresses = [address_of(url) for url in urls if isinstance(url, str)]
    return {address: source for address in addresses if address is not None and not address.is_made_up}


# A file may be gone by the time that a client which was built from it connects.
_ever_named: dict[Path, Servers] = {}


def _servers_of_file(path: Path) -> Servers:
    try:
        status = path.stat()
        if path.is_file() and status.st_size <= _LARGEST_KUBECONFIG:
            _ever_named[path] = _ever_named.get(path, {}) | _read(path, status.st_mtime_ns, status.st_size)
    except OSError:
        pass
    return _ever_named.get(path, {})


@lru_cache(256)
def _read(path: Path, *version: int) -> Servers:
    import yaml

    try:
        documents = list(yaml.load_all(path.read_bytes().replace(b"\t", b" "), yaml.BaseLoader))
    except yaml.YAMLError:
        return {}  # No client can load it either.
    found: Servers = {}
    for document in documents:
        found |= servers_of_kubeconfig(document, str(path))
    return found


def source_of(address: Address, servers: Servers, *, resolves: bool) -> str | None:
    """What names this server, under any spelling. With `resolves`, also by way of a host name's addresses."""
    if Address(_canonical(address.host), address.port) in served:
        return None
    spellings = _addresses_of if resolves else _without_resolving
    for server, source in servers.items():
        if server.port != address.port:
            continue
        # Outside a pod, looking up the in-cluster names would only cost time.
        compare = _without_resolving if server.host in _IN_CLUSTER_NAMES else spellings
        if compare(server.host) & compare(address.host):
            return source
    return None


def is_loopback(host: str) -> bool:
    return _canonical(host) == _LOOPBACK


@lru_cache(1024)
def _canonical(host: str) -> str:
    """One spelling for each IP address, and one for all that lead to this machine."""
    try:
        address = ipaddress.ip_address(host.partition("%")[0])
    except ValueError:
        return _LOOPBACK if host in ("", "localhost") else host
    address = getattr(address, "ipv4_mapped", None) or address
    return _LOOPBACK if address.is_loopback or address.is_unspecified else str(address)


def _without_resolving(host: str) -> frozenset[str]:
    return frozenset({_canonical(host)})


@cache
def _addresses_of(host: str) -> frozenset[str]:
    try:
        answers = socket.getaddrinfo(host or None, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        answers = []
    return frozenset(_canonical(each) for each in (host, *(str(answer[4][0]) for answer in answers)))
