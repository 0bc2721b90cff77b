"""Charts and overlays as sources, rendered by the user's own `helm`, `kustomize` or `kubectl`."""

from __future__ import annotations

import json
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.core.errors import ManifestError
from harness.model.documents import decode_text
from harness.model.frozen import dig
from harness.model.manifests import KUSTOMIZATIONS, Manifest, from_models, in_namespace, parse_text, read_manifests
from harness.model.version import KUBERNETES_VERSION

Values = Mapping[str, Any] | str | os.PathLike[str]

_INSTALL_HOOKS = {"pre-install", "post-install"}
_CLUSTER_VARIABLES = ("HELM_KUBE", "KUBERNETES_")


def helm(
    chart: str | os.PathLike[str],
    *,
    name: str = "release-name",
    namespace: str = "default",
    values: Values | Sequence[Values] | None = None,
) -> list[Manifest]:
    """The objects that `helm install` would create, as a source. `values` is a dict, a file or a list of them.

    Raises `ManifestError` if helm is missing or the chart does not render.
    """
    binary = shutil.which("helm")
    if binary is None:
        raise ManifestError(f"{chart}: rendering a chart needs helm, which is not on PATH")
    command = [binary, "template", f"--namespace={namespace}", f"--kube-version={KUBERNETES_VERSION}", "--include-crds"]
    with tempfile.TemporaryDirectory(prefix="kube-harness-") as scratch:
        # helm reads this flag as a row of CSV, so a path with a comma needs the quotes.
        command += ['--values="{}"'.format(str(file).replace('"', '""')) for file in _files(values, Path(scratch))]
        try:
            rendered = _render([*command, "--", name, os.fspath(chart)], f"helm template {chart}")
        except ManifestError as error:
            if "://" in os.fspath(chart) or Path(chart).exists():
                raise
            # helm has taken a mistyped path for a chart of a repository.
            raise ManifestError(f"{chart}: no such file or folder in {Path.cwd()}, and {error}") from None
    return in_namespace([manifest for manifest in rendered if _is_installed(manifest)], namespace)


def kustomize(folder: str | os.PathLike[str]) -> list[Manifest]:
    """The objects that a kustomization builds, as a source.

    Raises `ManifestError` if both kustomize and kubectl are missing, or the folder does not build.
    """
    path = Path(folder).absolute()
    if not path.is_dir():
        raise ManifestError(f"{folder}: no such folder; kustomize takes the folder that holds the kustomization")
    if not any((path / name).is_file() for name in KUSTOMIZATIONS):
        raise ManifestError(f"{folder}: the folder has no kustomization.yaml")
    if binary := shutil.which("kustomize"):
        return _render([binary, "build", str(path)], f"kustomize build {folder}")
    if binary := shutil.which("kubectl"):
        return _render([binary, "kustomize", str(path)], f"kubectl kustomize {folder}")
    raise ManifestError(f"{folder}: building a kustomization needs kustomize or kubectl, and neither is on PATH")


def _files(values: Values | Sequence[Values] | None, scratch: Path) -> Iterator[Path]:
    """A file for each layer of values, in order."""
    if values is None:
        return
    for index, layer in enumerate(values if isinstance(values, list | tuple) else [values]):
        if isinstance(layer, Mapping):
            file = scratch / f"values-{index}.json"
            file.write_text(json.dumps(from_models(layer), ensure_ascii=False), encoding="utf-8")
            yield file
        elif not isinstance(layer, str | os.PathLike):
            raise TypeError(f"values is a dict, a file or a list of them, got {layer!r}")
        elif Path(layer).is_file():
            yield Path(layer).absolute()
        else:
            raise ManifestError(f"{layer}: no such file of values")


def hooks_of(manifest: Manifest) -> set[str]:
    """The moments at which helm creates the object, such as `pre-install`. Empty if it is no hook."""
    hooks = dig(manifest.content, ("metadata", "annotations", "helm.sh/hook"))
    return {hook.strip().lower() for hook in str(hooks).split(",")} if hooks else set()


def _is_installed(manifest: Manifest) -> bool:
    """`helm template` also prints tests, and the hooks of upgrades, rollbacks and deletions."""
    hooks = hooks_of(manifest)
    return not hooks or not hooks.isdisjoint(_INSTALL_HOOKS)


def _render(command: list[str], title: str) -> list[Manifest]:
    environment = {key: value for key, value in os.environ.items() if not key.startswith(_CLUSTER_VARIABLES)}
    with _kubeconfig_of_no_cluster() as kubeconfig:
        environment["KUBECONFIG"] = str(kubeconfig)
        try:
            done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        except OSError as error:
            raise ManifestError(f"{title}: {command[0]} can't be run: {error.strerror}") from None
    if done.returncode:
        raise ManifestError(f"{title} failed: {done.stderr.decode(errors='replace').strip()}")
    name = f"<{title}>"
    return read_manifests(parse_text(decode_text(done.stdout, name), name))


@contextmanager
def _kubeconfig_of_no_cluster() -> Iterator[Path]:
    """It names a port that is held and never answers. With an empty one, these tools would turn to localhost:8080."""
    with socket.socket() as held, tempfile.TemporaryDirectory(prefix="kube-harness-") as scratch:
        held.bind(("127.0.0.1", 0))
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "none", "cluster": {"server": f"https://127.0.0.1:{held.getsockname()[1]}"}}],
            "contexts": [{"name": "none", "context": {"cluster": "none"}}],
            "current-context": "none",
        }
        path = Path(scratch, "kubeconfig")
        path.touch(mode=0o600)
        path.write_text(json.dumps(config), encoding="utf-8")
        yield path
