"""`Storage`: turns a container's `volumeMounts` into `Mounts`, and keeps the volumes that outlive a container."""

import itertools
import shutil
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from harness.agent.pods.volumes import volume_folder
from harness.agent.runtime.interface import ContainerConfig
from harness.api import Api
from harness.model.frozen import EMPTY, Json, dig
from harness.model.objects import Object
from harness.model.pods import node_name
from harness.model.service_accounts import TOKEN_FOLDER
from harness.programs.containers.mounts import Contents, Mount, Mounts, Volume
from harness.programs.containers.variables import account_of, expand
from harness.transport.access import new_folder
from harness.transport.clients import environment

_PROJECTED = ("configMap", "secret", "downwardAPI", "projected")


class Storage:
    """The volumes of one cluster's containers, in one scratch folder."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._root = new_folder()
        self._numbers = itertools.count()
        self._lasting: dict[tuple[str, ...], Volume] = {}

    def close(self) -> None:
        shutil.rmtree(self._root, ignore_errors=True)

    def mounts_of(self, config: ContainerConfig, variables: Mapping[str, str]) -> Mounts:
        scratch = self._new_folder()
        volumes = {volume["name"]: volume for volume in config.pod["spec"].get("volumes") or ()}
        mounts = {termination_log(config): Mount(Volume(scratch / "termination"), "log", False, is_file=True)}
        if self._automounts_token(config.pod):
            mounts[TOKEN_FOLDER] = Mount(Volume(scratch / "account", partial(_account_files, config.pod)))
        for number, use in enumerate(config.spec.get("volumeMounts") or ()):
            volume = volumes[use["name"]]
            sub_path = use.get("subPath") or expand(use.get("subPathExpr", ""), variables)
            if Path(sub_path).is_absolute() or ".." in Path(sub_path).parts:
                raise ValueError(f'the subPath of {use["mountPath"]} must stay within its volume, got "{sub_path}"')
            if use["mountPath"].rstrip("/") == TOKEN_FOLDER and _has_token(volume):
                mount = Mount(Volume(scratch / "account", partial(_account_files, config.pod)))
            elif any(kind in volume for kind in _PROJECTED):
                source = _projection(config, use["name"], follows_updates=not sub_path)
                mount = Mount(Volume(scratch / str(number), source), sub_path)
            else:
                is_read_only = use.get("readOnly") or dig(volume, ("persistentVolumeClaim", "readOnly"))
                mount = Mount(self._lasting_volume(config.pod, volume), sub_path, bool(is_read_only))
            mounts[use["mountPath"]] = mount
        return Mounts(mounts, _aliases(), scratch, self._api.clock)

    def has_credentials(self, config: ContainerConfig) -> bool:
        """Whether any token of the pod's account is mounted in the container."""
        mounted = {use["name"] for use in config.spec.get("volumeMounts") or ()}
        volumes = [volume for volume in config.pod["spec"].get("volumes") or () if volume["name"] in mounted]
        return any(map(_has_token, volumes)) or self._automounts_token(config.pod)

    def _automounts_token(self, pod: Object) -> bool:
        """As admission decides it, which a loaded pod may not have passed."""
        account = self._api.find("ServiceAccount", account_of(pod), pod.namespace) or EMPTY
        return bool(pod["spec"].get("automountServiceAccountToken", account.get("automountServiceAccountToken", True)))

    def _lasting_volume(self, pod: Object, volume: Json) -> Volume:
        """It lasts as long as its claim, its node or else its pod. A `hostPath` is never this machine's."""
        key: tuple[str, ...] = ("pod", pod.uid, volume["name"])
        if name := dig(volume, ("persistentVolumeClaim", "claimName")):
            claim = self._api.find("PersistentVolumeClaim", name, pod.namespace)
            if claim is not None:
                key = ("claim", claim.uid)
        elif path := dig(volume, ("hostPath", "path")):
            key = ("node", node_name(pod), path)
        if key not in self._lasting:
            self._lasting[key] = Volume(self._new_folder())
        return self._lasting[key]

    def _new_folder(self) -> Path:
        """It is made when it is first used."""
        return self._root / str(next(self._numbers))


def termination_log(config: ContainerConfig) -> str:
    return config.spec.get("terminationMessagePath") or "/dev/termination-log"


def _has_token(volume: Json) -> bool:
    return any("serviceAccountToken" in source for source in dig(volume, ("projected", "sources")) or ())


def _account_files(pod: Object) -> Contents:
    """The token names nobody, so a request that carries it is the container's own."""
    certificate = environment.access().certificate_file.read_text()
    return {"token": f"not-a-token.{pod.uid}", "ca.crt": certificate, "namespace": pod.namespace}


def _projection(config: ContainerConfig, volume: str, follows_updates: bool) -> Callable[[], Contents]:
    """What the agent has written on the node for this volume."""
    prefix = f"{volume_folder(config.pod, volume)}/"

    def read() -> Contents:
        return {path.removeprefix(prefix): config.files[path] for path in config.files if path.startswith(prefix)}

    return read if follows_updates else read().copy


def _aliases() -> dict[str, str]:
    """Paths at which clients look for credentials. In a container they find the pod's, or none."""
    access = environment.access()
    users = str(Path.home() / ".kube")
    return {
        str(access.token_file): f"{TOKEN_FOLDER}/token",
        TOKEN_FOLDER: TOKEN_FOLDER,
        TOKEN_FOLDER.removeprefix("/var"): TOKEN_FOLDER,
        users: users,
    }
