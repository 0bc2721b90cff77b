"""A container's environment and host name, as a kubelet works them out when it creates the container."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping

from harness.agent.pods import volumes
from harness.agent.runtime.interface import ContainerConfig
from harness.model.frozen import EMPTY, Json
from harness.model.objects import Object
from harness.model.pods import node_name
from harness.model.service_accounts import DEFAULT_ACCOUNT_NAME
from harness.transport.guard.servers import DOMAIN

_REFERENCE = re.compile(r"\$\$|\$\(([^)]*)\)")
_LONGEST_HOSTNAME = 63


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Fill in each `$(NAME)`. An unknown one stays as it is, and `$$` stands for `$`."""
    return _REFERENCE.sub(lambda match: "$" if match[1] is None else variables.get(match[1], match[0]), text)


def hostname_of(pod: Object) -> str:
    spec = pod["spec"]
    if spec.get("hostNetwork"):
        return node_name(pod)
    name: str = (spec.get("hostname") or pod.name)[:_LONGEST_HOSTNAME].rstrip("-.")
    if spec.get("setHostnameAsFQDN") and spec.get("subdomain"):
        return f"{name}.{spec['subdomain']}.{pod.namespace}.svc.cluster.local"
    return name


def account_of(pod: Object) -> str:
    """The name of its ServiceAccount."""
    return pod["spec"].get("serviceAccountName") or DEFAULT_ACCOUNT_NAME


def variables_of(config: ContainerConfig, node: Object, services: Iterable[Object]) -> dict[str, str]:
    """Those of the Services, then `envFrom`, then `env`. A later one wins, and may refer to any before it."""
    variables = dict(_links("kubernetes", DOMAIN, [{"name": "https", "port": 443}]))
    if config.pod["spec"].get("enableServiceLinks", True):
        for service in services:
            address = service["spec"].get("clusterIP") or "None"
            if service.namespace == config.pod.namespace and service.name != "kubernetes" and address != "None":
                variables.update(_links(service.name, address, service["spec"].get("ports") or ()))
    for source in config.spec.get("envFrom") or ():
        for kind, field in (("ConfigMap", "configMapRef"), ("Secret", "secretRef")):
            if field in source:
                values = _values(config, kind, source[field])
                variables.update({source.get("prefix", "") + key: value for key, value in values.items()})
    for variable in config.spec.get("env") or ():
        if variable.get("value") or not variable.get("valueFrom"):
            variables[variable["name"]] = expand(variable.get("value", ""), variables)
        elif (value := _value_from(variable["valueFrom"], config, node)) is not None:
            variables[variable["name"]] = value
    return variables


def _links(service: str, address: str, ports: Iterable[Json]) -> Iterator[tuple[str, str]]:
    """The variables that say where a Service is."""
    prefix = _variable_name(service)
    host = f"[{address}]" if ":" in address else address
    yield f"{prefix}_SERVICE_HOST", address
    for index, port in enumerate(ports):
        number = str(port["port"])
        protocol = port.get("protocol", "TCP")
        url = f"{protocol.lower()}://{host}:{number}"
        if index == 0:
            yield f"{prefix}_SERVICE_PORT", number
            yield f"{prefix}_PORT", url
        if port.get("name"):
            yield f"{prefix}_SERVICE_PORT_{_variable_name(port['name'])}", number
        link = f"{prefix}_PORT_{number}_{protocol}"
        yield link, url
        yield f"{link}_PROTO", protocol.lower()
        yield f"{link}_PORT", number
        yield f"{link}_ADDR", address


def _variable_name(name: str) -> str:
    return name.upper().replace("-", "_")


def _values(config: ContainerConfig, kind: str, reference: Json) -> dict[str, str]:
    """A source that is missing must be optional, or the agent would not have come this far."""
    source = config.read_source(kind, reference.get("name", ""))
    if source is None:
        return {}
    return {key: text for key, text in volumes.data_of(source).items() if key in (source.get("data") or EMPTY)}


def _value_from(source: Json, config: ContainerConfig, node: Object) -> str | None:
    if reference := source.get("configMapKeyRef"):
        return _values(config, "ConfigMap", reference).get(reference["key"])
    if reference := source.get("secretKeyRef"):
        return _values(config, "Secret", reference).get(reference["key"])
    if reference := source.get("resourceFieldRef"):
        container = reference.get("containerName") or config.spec["name"]
        return volumes.resource_value(config.pod, {**reference, "containerName": container}, node)
    if reference := source.get("fieldRef"):
        return _field(reference["fieldPath"], config)
    return None


def _field(path: str, config: ContainerConfig) -> str:
    match path:
        case "spec.nodeName":
            return node_name(config.pod)
        case "spec.serviceAccountName":
            return account_of(config.pod)
        case "status.podIP" | "status.podIPs":
            return config.address
        case "status.hostIP" | "status.hostIPs":
            return config.host_address
    return volumes.field_value(config.pod, path)
