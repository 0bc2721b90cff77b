"""The files that lead a client to a cluster: a kubeconfig, and a service account's token and certificate."""

from __future__ import annotations

import atexit
import base64
import json
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

NAME = "kube-harness"


class Access(NamedTuple):
    """A way in to one cluster: its address, a token, and the folder with the files that name them."""

    host: str
    port: int
    token: str
    folder: Path

    @classmethod
    def write(cls, host: str, port: int, token: str, certificate: bytes, namespace: str = "default") -> Self:
        access = cls(host, port, token, new_folder())
        access.certificate_file.write_bytes(certificate)
        access.token_file.write_text(token)
        authority = base64.b64encode(certificate).decode()
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": NAME,
            "clusters": [{"name": NAME, "cluster": {"server": access.url, "certificate-authority-data": authority}}],
            "users": [{"name": NAME, "user": {"token": token}}],
            "contexts": [{"name": NAME, "context": {"cluster": NAME, "user": NAME, "namespace": namespace}}],
        }
        access.kubeconfig.touch(0o600)
        access.kubeconfig.write_text(json.dumps(config, indent=2) + "\n")
        return access

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        return f"https://{self.address}"

    @property
    def kubeconfig(self) -> Path:
        return self.folder / "kubeconfig"

    @property
    def token_file(self) -> Path:
        return self.folder / "token"

    @property
    def certificate_file(self) -> Path:
        return self.folder / "ca.crt"


def new_folder() -> Path:
    """An empty folder that only this user can read. It goes at the latest when the process ends."""
    return Path(tempfile.mkdtemp(dir=_scratch(os.getpid())))


@cache
def _scratch(process: int) -> str:
    root = tempfile.mkdtemp(prefix=f"{NAME}-")

    @atexit.register
    def remove() -> None:
        if os.getpid() == process:  # A forked child inherits this handler, and must leave its parent's files alone.
            shutil.rmtree(root, ignore_errors=True)

    return root
