"""`Containers`: the component that gives the node agents a runtime for images that run code."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self

from harness.agent.agents import Agents
from harness.agent.host.dependencies import Dependencies
from harness.agent.runtime.interface import ContainerConfig, Process
from harness.agent.runtime.scripted import ScriptedRuntime
from harness.api import Api
from harness.api.users import ANONYMOUS, account_name, user_named
from harness.model.frozen import EMPTY, Json
from harness.model.objects import Object, controller_of, full_name, key_of
from harness.model.pods import node_name
from harness.programs.component import Programs
from harness.programs.containers.container import Container
from harness.programs.containers.entrypoints import entrypoint
from harness.programs.containers.output import Output
from harness.programs.containers.process import CodeProcess, ContainerProgram
from harness.programs.containers.stand_ins import CONTAINER_STAND_INS
from harness.programs.containers.storage import Storage
from harness.programs.containers.variables import account_of, expand, hostname_of, variables_of


class Containers:
    """It starts with the first `runs=`. A fork has it only to say that the original's code does not run there."""

    def start(self, api: Api, *, agents: Agents, component: Callable[[str], Any]) -> None:
        self._runtime = agents.deps.container_runtime = CodeRuntime(agents.deps)
        self._component = component

    def fork(self) -> Self:
        return type(self)()

    def prepare(self, runs: Callable[[], Any] | str) -> Callable[[], Any]:
        """The function for an image's script, which containers of this cluster will then run."""
        function = entrypoint(runs)
        self._runtime.allow(function, self._component("programs"))
        return function


class CodeRuntime(ScriptedRuntime):
    """A `ContainerRuntime` that leaves to scripts all images but those that run code."""

    def __init__(self, deps: Dependencies) -> None:
        super().__init__(deps.images)
        self._deps = deps
        self._api = deps.api
        self._functions: list[Callable[[], Any]] = []
        self._runs: Counter[str] = Counter()
        self._ports: dict[str, dict[tuple[int, int], int]] = {}
        self._starting: list[CodeProcess] = []

    def allow(self, function: Callable[[], Any], programs: Programs) -> None:
        if not self._functions:
            self._programs = programs
            self._storage = Storage(self._api)
            programs.until_closed.callback(self._storage.close)
            programs.until_closed.enter_context(CONTAINER_STAND_INS.installed())
            self._api.loop.on_idle(self._when_idle)
            self._api.watch("Pod", self._on_pod)
        self._functions.append(function)

    def create(self, config: ContainerConfig) -> Process:
        script = self._images.script_for(config.spec.get("image", ""))
        name = _program_name(config.pod, config.spec)
        if callable(script.runs) and script.runs in self._functions:
            output = Output(lambda: self._deps.now, partial(self._api.runtime.log.note, name, "log"))
            return CodeProcess(config, script, output, lambda: self._deps.now, partial(self._launch, name, script.runs))
        if script.runs is not None and config.runs_to_completion:
            self._api.runtime.warn_once(
                "code in a fork",
                f"the container {name} succeeds without running its code, as a fork has no programs; call the fork's "
                "own image(glob, runs=...) to run it there",
            )
        return super().create(config)

    def _launch(self, name: str, function: Callable[[], Any], process: CodeProcess) -> ContainerProgram:
        pod = process.config.pod
        container = self._container_of(process)
        has_credentials = self._storage.has_credentials(process.config)
        user = account_name(pod.namespace, account_of(pod)) if has_credentials else ANONYMOUS
        program = ContainerProgram(
            name,
            function,
            self._programs.turns,
            self._programs.link_for(user_named(user)),
            container=container,
            earlier_runs=self._runs[name],
            programs=self._programs,
            on_exit=lambda code: process.end(code, container),
        )
        self._programs.enlist(program)
        self._runs[name] += 1
        self._starting.append(process)
        return program

    def _container_of(self, process: CodeProcess) -> Container:
        config = process.config
        pod = config.pod
        node = self._api.get("Node", node_name(pod), "")
        variables = variables_of(config, node, self._api.objects("Service").values())
        hostname = hostname_of(pod)
        # The machine stands for the image, which is where these would come from.
        of_image = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(Path.home()), "HOSTNAME": hostname}

        def find_pod() -> Object:
            nonlocal pod
            current = self._deps.pods.get(key_of(pod))
            if current is not None and current.uid == pod.uid:
                pod = current
            return pod

        return Container(
            name=config.spec["name"],
            command=[expand(word, variables) for word in config.spec.get("command") or ()],
            args=[expand(word, variables) for word in config.spec.get("args") or ()],
            hostname=hostname,
            address=config.address,
            variables=of_image | variables,
            ports=self._ports.setdefault(pod.uid, {}),
            mounts=self._storage.mounts_of(config, variables),
            output=process.output,
            find_pod=find_pod,
            report_ready=process.report_ready,
        )

    def _on_pod(self, old: Object | None, new: Object | None) -> None:
        if old is None or new is not None:
            return
        self._ports.pop(old.uid, None)
        self._storage.forget(old)
        if not _name_may_return(old):  # If it does, its runs are counted on, so that each has a seed of its own.
            for spec in (*old["spec"].get("initContainers", ()), *old["spec"]["containers"]):
                self._runs.pop(_program_name(old, spec), None)

    def _when_idle(self) -> None:
        if self._starting and not self._api.loop.has_work:
            starting, self._starting = self._starting, []
            for process in starting:
                process.come_to_rest()


def _program_name(pod: Object, container: Json) -> str:
    return f"{full_name(pod)}/{container['name']}"


def _name_may_return(pod: Object) -> bool:
    return "generateName" not in pod["metadata"] or (controller_of(pod) or EMPTY).get("kind") == "StatefulSet"
