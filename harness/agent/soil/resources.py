"""Hands out values, such as ports, from the providers that pods declare."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from harness.agent.soil.allocation import Allocation
from harness.agent.soil.manifest import Provider

RANGE_MAX = 4294967295
RequestKey = tuple[str, str]
"""The name of a pod, and that of one of its resources."""


class Grants:
    """The values that one node's providers have given out, and the requests that wait for one."""

    def __init__(self, recovered: Iterable[Allocation] = ()) -> None:
        self._providers: Mapping[str, Provider] = {}
        self._requests: dict[RequestKey, str] = {}  # To their providers, in order of arrival.
        self._granted: dict[RequestKey, int] = {}
        self._remembered = {
            (pod.name, request.name): (request.provider, int(values["value"]))
            for pod in recovered
            for request, values in pod.claims
            if str(values.get("value")).removeprefix("-").isdecimal()
        }

    def update(self, providers: Mapping[str, Provider], requests: Mapping[RequestKey, str]) -> None:
        """Replace all providers and requests. Whoever has a value keeps it while it is in range."""
        kept = {request: provider for request, provider in self._requests.items() if requests.get(request) == provider}
        self._providers = providers
        self._requests = kept | dict(requests)
        self._granted = {
            request: value
            for request, value in self._granted.items()
            if request in kept and value in self._range(kept[request])
        }
        taken = {(self._requests[request], value) for request, value in self._granted.items()}
        waiting = [(request, provider) for request, provider in self._requests.items() if request not in self._granted]
        # Those that had a value before a restart choose first, so that nobody new takes it.
        for request, provider in sorted(waiting, key=lambda pair: pair[0] not in self._remembered):
            value = self._choose(request, provider, taken)
            if value is not None:
                self._granted[request] = value
                self._remembered.pop(request, None)
                taken.add((provider, value))

    def environment(self) -> dict[str, str]:
        """The `resource.*` variables."""
        return {
            f"resource.{pod}.{name}.{key}": value
            for (pod, name), provider in self._requests.items()
            for key, value in self._describe((pod, name), provider).items()
        }

    def _describe(self, request: RequestKey, provider: str) -> dict[str, str]:
        if request in self._granted:
            return {"allocated": "true", "value": str(self._granted[request]), "provider": provider}
        if provider not in self._providers:
            return {"allocated": "false"}
        is_range = self._providers[provider].kind == "range"
        return {"allocated": "false", "failure": "not-available" if is_range else "invalid-provider-kind"}

    def _choose(self, request: RequestKey, provider: str, taken: set[tuple[str, int]]) -> int | None:
        values = self._range(provider)
        former = self._remembered.get(request)
        if former is not None and former[0] == provider and former[1] in values and former not in taken:
            return former[1]
        return next((value for value in values if (provider, value) not in taken), None)

    def _range(self, name: str) -> range:
        provider = self._providers.get(name)
        if provider is None or provider.kind != "range":
            return range(0)
        return range(int(provider.config.get("min", 0)), int(provider.config.get("max", RANGE_MAX)) + 1)
