"""Starts a kubelet in namespaces of its own. The runtime's messages are read from its binary, which embeds them."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from tests.real.isolation import NODE_IP
from tests.real.kubelet.runtime import Json, Runtime
from tests.real.realkube import RealKube, free_port

NOBODY = 65534
PROTO_NAME = b"staging/src/k8s.io/cri-api/pkg/apis/runtime/v1/api.proto"


def _interface(kubelet: Path) -> Any:
    binary = kubelet.read_bytes()
    start = binary.index(b"\n" + bytes([len(PROTO_NAME)]) + PROTO_NAME)
    end = binary.index(b"b\x06proto3", start) + len(b"b\x06proto3")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(descriptor_pb2.FileDescriptorProto.FromString(binary[start:end]))
    return pool.FindFileByName(PROTO_NAME.decode())


def _handler(runtime: Runtime, method: Any) -> Any:
    asked, answered = (message_factory.GetMessageClass(each) for each in (method.input_type, method.output_type))
    call = getattr(runtime, re.sub("(?<!^)([A-Z])", r"_\1", method.name).lower(), lambda _: None)

    def answer(request: Any, context: Any) -> Any:
        try:
            result = call(json_format.MessageToDict(request, preserving_proto_field_name=True))
        except KeyError as error:
            context.abort(grpc.StatusCode.NOT_FOUND, f"not found: {error}")
        except RuntimeError as error:
            context.abort(grpc.StatusCode.UNKNOWN, str(error))
        return json_format.ParseDict(result or {}, answered(), ignore_unknown_fields=True)

    return grpc.unary_unary_rpc_method_handler(answer, asked.FromString, answered.SerializeToString)


class RealKubelet:
    """One node. `config` holds KubeletConfiguration fields."""

    def __init__(self, kube: RealKube, name: str = "node-0", config: Json | None = None) -> None:
        if os.environ.get("REALKUBELET_ISOLATED") != "1":
            raise RuntimeError("call isolate() first")
        self.kube, self.name, self.runtime = kube, name, Runtime()
        self.dir = Path(tempfile.mkdtemp(prefix="kubelet-"))
        self.log = self.dir / "kubelet.log"
        self._config = config or {}

    def __enter__(self) -> Self:
        shutil.copy(self.kube.bin / "kubelet", self.dir)  # `nobody` may not be able to reach the original.
        shutil.copy(self.kube.dir / "tls.crt", self.dir)
        (self.dir / "kubeconfig").write_text(
            self.kube.kubeconfig.read_text().replace(str(self.kube.dir), str(self.dir))
        )
        (self.dir / "config.json").write_text(
            json.dumps(
                {
                    "apiVersion": "kubelet.config.k8s.io/v1beta1",
                    "kind": "KubeletConfiguration",
                    "containerRuntimeEndpoint": f"unix://{self.dir}/cri.sock",
                    "podLogsDir": f"{self.dir}/logs",
                    "volumePluginDir": f"{self.dir}/plugins",
                    "featureGates": {"KubeletInUserNamespace": True},
                    "address": NODE_IP,
                    "port": free_port(),
                    "healthzPort": 0,
                    "clusterDNS": ["10.96.0.10"],
                    "resolvConf": "",
                    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
                    "authorization": {"mode": "AlwaysAllow"},
                    "cgroupsPerQOS": False,
                    "enforceNodeAllocatable": [],
                    "failSwapOn": False,
                    "makeIPTablesUtilChains": False,
                    "localStorageCapacityIsolation": False,
                    "evictionHard": {"memory.available": "1Mi"},
                    "imageGCHighThresholdPercent": 100,
                    "kubeAPIQPS": 1000,
                    "kubeAPIBurst": 1000,
                    "eventRecordQPS": 1000,
                    "eventBurst": 1000,
                    "registryPullQPS": 0,
                    **self._config,
                }
            )
        )
        self._server = grpc.server(ThreadPoolExecutor(64))
        for service in _interface(self.dir / "kubelet").services_by_name.values():
            handlers = {
                each.name: _handler(self.runtime, each) for each in service.methods if not each.server_streaming
            }
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, handlers)])
        self._server.add_insecure_port(f"unix://{self.dir}/cri.sock")
        self._server.start()
        for path in (self.dir, *self.dir.iterdir()):
            os.chown(path, NOBODY, NOBODY)
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def start(self) -> None:
        """Start the kubelet, and wait until its node is Ready. After `stop`, it finds its containers as they were."""
        # Some of the kubelet's paths can't be configured, so it gets empty folders of its own there.
        inside = 'for each in /var/lib /var/log /run; do mount -t tmpfs none $each || exit; done; exec "$@"'
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [
                    "setpriv",
                    f"--reuid={NOBODY}",
                    f"--regid={NOBODY}",
                    "--clear-groups",
                    "unshare",
                    "--user",
                    "--map-root-user",
                    "--mount",
                    "sh",
                    "-c",
                    inside,
                    "sh",
                    self.dir / "kubelet",
                    f"--config={self.dir}/config.json",
                    f"--kubeconfig={self.dir}/kubeconfig",
                    f"--root-dir={self.dir}/root",
                    f"--cert-dir={self.dir}/pki",
                    f"--hostname-override={self.name}",
                    f"--node-ip={NODE_IP}",
                ],
                stdout=log,
                stderr=log,
                cwd=self.dir,
                env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"},
            )
        deadline = time.monotonic() + 90
        while self._process.poll() is None and time.monotonic() < deadline:
            code, node = self.kube.request("GET", f"/api/v1/nodes/{self.name}")
            if code == 200 and any(
                each["type"] == "Ready" and each["status"] == "True" for each in node["status"].get("conditions", [])
            ):
                return
            time.sleep(0.2)
        raise RuntimeError(f"the kubelet did not become ready:\n{self.log.read_text()[-3000:]}")

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        """The node goes silent."""
        self._process.kill()
        self._process.wait()

    def __exit__(self, *_: object) -> None:
        if hasattr(self, "_process"):
            self.stop()
        self._server.stop(0)
        shutil.rmtree(self.dir, ignore_errors=True)
