"""`Storage`: turns a container's `volumeMounts` into `Mounts`, and keeps the volumes that outlive a container."""

from __future__ import annotations

import itertools
import shutil
from collections.abc import Callable, Mapping
from pathlib import Path

from harness.agent.pods.volumes import volume_folder
from harness.agent.runtime.interface import ContainerConfig
from harness.api import Api
from harness.model.frozen import EMPTY, Json, dig
from harness.model.objects import Object
from harness.model.pods import node_name
from harness.model.service_accounts import TOKEN_FOLDER, TOKEN_VOLUME, is_token_volume
from harness.programs.containers.mounts import Contents, Mount, Mounts, Volume
from harness.programs.containers.tokens import MountedToken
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

    def forget(self, pod: Object) -> None:
        """The pod is gone. Its files stay until the cluster closes, as its containers may still be stopping."""
        for volume in pod["spec"].get("volumes") or ():
            self._lasting.pop(("pod", pod.uid, volume["name"]), None)

    def mounts_of(self, config: ContainerConfig, variables: Mapping[str, str]) -> Mounts:
        scratch = self._new_folder()
        volumes = {volume["name"]: volume for volume in config.pod["spec"].get("volumes") or ()}
        mounts = {termination_log(config): Mount(Volume(scratch / "termination"), "log", False, is_file=True)}
        if self._automounts_token(config.pod):
            mounts[TOKEN_FOLDER] = Mount(Volume(scratch / "account", self._projection(config, TOKEN_VOLUME)))
        for number, use in enumerate(config.spec.get("volumeMounts") or ()):
            volume = volumes[use["name"]]
            sub_path = use.get("subPath") or expand(use.get("subPathExpr", ""), variables)
            if Path(sub_path).is_absolute() or ".." in Path(sub_path).parts:
                raise ValueError(f'the subPath of {use["mountPath"]} must stay within its volume, got "{sub_path}"')
            if any(kind in volume for kind in _PROJECTED):
                read = self._projection(config, volume)
                mount = Mount(Volume(scratch / str(number), read().copy if sub_path else read), sub_path)
            else:
                is_read_only = use.get("readOnly") or dig(volume, ("persistentVolumeClaim", "readOnly"))
                mount = Mount(self._lasting_volume(config.pod, volume), sub_path, bool(is_read_only))
            mounts[use["mountPath"]] = mount
        return Mounts(mounts, _aliases(), scratch, self._api.clock)

    def has_credentials(self, config: ContainerConfig) -> bool:
        """Whether any token of the pod's account is mounted in the container."""
        mounted = {use["name"] for use in config.spec.get("volumeMounts") or ()}
        volumes = [volume for volume in config.pod["spec"].get("volumes") or () if volume["name"] in mounted]
        return any(map(_token_projections, volumes)) or self._automounts_token(config.pod)

    def _projection(self, config: ContainerConfig, volume: Json) -> Callable[[], Contents]:
        """Reads the present files of a volume that is made of other objects."""
        tokens = {each["path"]: MountedToken(self._api, config.pod, each) for each in _token_projections(volume)}

        def read() -> Contents:
            files = {} if is_token_volume(volume) else _files_on_node(config, volume["name"])
            if tokens:
                files |= _account_files(config.pod, volume)
            return files | {path: token.read() for path, token in tokens.items()}

        return read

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


def _token_projections(volume: Json) -> list[Json]:
    sources = dig(volume, ("projected", "sources")) or ()
    return [source["serviceAccountToken"] for source in sources if "serviceAccountToken" in source]


def _account_files(pod: Object, volume: Json) -> Contents:
    """What goes with a token, but is not on the node: the certificate that clients trust, and the usual namespace."""
    files = {"namespace": pod.namespace} if is_token_volume(volume) else {}
    for source in volume["projected"]["sources"]:
        if dig(source, ("configMap", "name")) == "kube-root-ca.crt":
            for item in source["configMap"].get("items") or [{"path": "ca.crt"}]:
                files[item["path"]] = environment.access().certificate_file.read_text()
    return files


def _files_on_node(config: ContainerConfig, volume: str) -> Contents:
    """What the agent has written for this volume."""
    prefix = f"{volume_folder(config.pod, volume)}/"
    return {path.removeprefix(prefix): config.files[path] for path in config.files if path.startswith(prefix)}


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
