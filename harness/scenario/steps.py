"""The table of steps. Each has the shape of its argument, and the call of the Python API that it stands for."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from harness.core.errors import WaitTimeout
from harness.model import pods
from harness.model.manifests import Manifest
from harness.model.objects import is_terminating
from harness.scenario import (
    expectations,
    inputs,
    nodes,
    programs,
    refusals,
    replacement,
    scripting,
    selection,
    shapes,
    sources,
    webhooks,
)
from harness.scenario.shapes import DURATION, FLAG, INTEGER, NATURAL, QUANTITY, TEXT, Shape, record, short_or
from harness.scenario.stage import Stage


@dataclass(frozen=True, slots=True)
class StepKind:
    """One word of the scenario format, such as `apply`: what its argument looks like, and what it does."""

    description: str
    shape: Shape
    perform: Callable[[Stage, Any], object]
    prepare: Callable[[Manifest, Path], Any] = lambda argument, folder: argument.content
    """Turns the argument as written into what `perform` takes, when the scenario is read."""


def _expectation(argument: Manifest, folder: Path) -> Manifest:
    if not any(expectations.parts(argument)):
        raise ValueError(f"this needs one of {', '.join(expectations.SUBJECTS)}")
    expectations.check_early(argument)
    return argument


def _node_verb(verb: str, description: str, *required: str, **options: Shape) -> StepKind:
    def perform(stage: Stage, spec: Any) -> None:
        for node in nodes.chosen(stage.cluster, verb, spec):
            getattr(stage.cluster.node(node.name), verb)(**selection.without_choice("node", spec))

    full = record(*required, **nodes.CHOICE, **options)
    shape = full if required else short_or("object", full, selection.NAMES)
    return StepKind(description, shape, perform, nodes.with_choice)


def _pod_verb(verb: str, description: str, *required: str, **options: Shape) -> StepKind:
    def perform(stage: Stage, spec: Any) -> None:
        arguments = selection.without_choice("pod", spec)
        namespace = arguments.pop("namespace", "default")
        active = [pod for pod in stage.cluster.list("Pod") if pods.is_active(pod)]
        for pod in selection.choose_in(namespace, "active pod", active, "pod", spec):
            getattr(stage.cluster.pod(pod.name, namespace), verb)(**arguments)

    full = record(*required, pod=selection.NAMES, namespace=TEXT, **selection.KEYS, container=TEXT, **options)
    shape = full if required else short_or("object", full, selection.NAMES)
    return StepKind(description, shape, perform, partial(selection.with_choice, "pod"))


def _object_verb(verb: str, description: str, *required: str, **options: Shape) -> StepKind:
    def perform(stage: Stage, spec: Any) -> None:
        arguments = selection.without_choice("name", spec)
        kind = arguments.pop("kind")
        namespace = arguments.pop("namespace", "default")
        objects = sorted(stage.cluster.list(kind), key=is_terminating)
        for obj in selection.choose_in(namespace, kind, objects, "name", spec):
            getattr(stage.cluster, verb)(kind, obj.name, namespace=namespace, **arguments)

    shape = record("kind", *required, kind=TEXT, name=selection.NAMES, namespace=TEXT, **selection.KEYS, **options)
    return StepKind(description, shape, perform, partial(selection.with_choice, "name"))


def _apply(stage: Stage, found: list[Manifest]) -> None:
    stage.cluster.apply(found)


def _refusal(argument: Manifest, folder: Path) -> tuple[Any, Any]:
    name = refusals.step_of(argument.content)
    return argument.content, STEPS[name].prepare(argument[name], folder)


def _refused(stage: Stage, arguments: tuple[Any, Any]) -> None:
    spec, prepared = arguments
    refusals.expect_refusal(partial(STEPS[refusals.step_of(spec)].perform, stage, prepared), spec)


def _run_until(stage: Stage, expectation: Manifest) -> None:
    timeout = expectation.content.get("timeout", "1h")
    try:
        stage.cluster.run_until(lambda: not any(expectations.unmet(stage, expectation)), timeout)
    except WaitTimeout:
        waited = timeout if isinstance(timeout, str) else f"{timeout}s"
        expectations.verify(stage, expectation, f"after waiting {waited}, ")
        raise


def _always(stage: Stage, expectation: Manifest) -> None:
    def holds() -> bool:
        problems = [part.explain(problem) for _, part, problem in expectations.unmet(stage, expectation)]
        stage.violations.extend(problems)
        return not problems

    expectations.verify(stage, expectation)
    stage.cluster.always(holds, f"of {expectation.origin}" if expectation.document else "of the scenario")


def _image_options(argument: Manifest, folder: Path) -> Any:
    options = dict(argument.content)
    if "runs" in options:
        options["runs"] = programs.located(options["runs"], folder)
    return options


def _image(stage: Stage, spec: Any) -> None:
    options = dict(spec)
    if options.get("runs_for") == "forever":
        options["runs_for"] = math.inf
    stage.cluster.image(**options)


def _deschedule_every(argument: Manifest, folder: Path) -> tuple[Any, Any]:
    policy = inputs.policy(argument["policy"], folder) if "policy" in argument.content else None
    return argument.content["interval"], policy


_IMAGE = record(
    "glob",
    glob=TEXT,
    **dict.fromkeys(("starts_in", "ready_after", "hangs_after", "stops_in"), DURATION),
    runs_for=DURATION | {"format": "lifetime", "description": "Seconds, text such as 1h30m, or forever"},
    exit_code=INTEGER,
    oom=FLAG,
    usage=record(cpu=QUANTITY, memory=QUANTITY),
    pull_error={"type": ["boolean", "string"]},
    logs={"type": ["string", "array", "object"]},
    runs=TEXT | {"description": "The Python that its containers run: module:function, or file.py:function"},
)

STEPS = {
    "apply": StepKind("Create or update objects", sources.APPLY, _apply, sources.to_apply),
    "helm": StepKind("Render a chart, and apply its objects", sources.HELM, _apply, sources.rendered_chart),
    "kustomize": StepKind("Build an overlay, and apply its objects", sources.KUSTOMIZE, _apply, sources.built_overlay),
    "load": StepKind(
        "Restore objects as given", sources.SOURCES, lambda stage, found: stage.cluster.load(found), inputs.manifests
    ),
    "patch": _object_verb("patch", "Merge-patch objects", "patch", patch=shapes.MAPPING),
    "delete": _object_verb(
        "delete",
        "Delete objects",
        grace_period=NATURAL,
        propagation=shapes.one_of("Background", "Foreground", "Orphan"),
    ),
    "react": StepKind("Script the outcome of actions", scripting.REACT, scripting.react, scripting.checked),
    "fake_plugin": StepKind(
        "Install a fake plugin with a chain of reactors",
        scripting.FAKE_PLUGIN,
        scripting.fake_plugin,
        scripting.checked,
    ),
    "image": StepKind("Script what an image's containers do", _IMAGE, _image, _image_options),
    "demand": StepKind(
        "Set the total cpu or memory that a workload's ready pods share",
        record("workload", workload=TEXT, namespace=TEXT, cpu=QUANTITY, memory=QUANTITY),
        lambda stage, spec: stage.cluster.demand(**spec),
    ),
    "metric": StepKind(
        "Set an external, object or pods metric, or with no value remove it",
        record("name", name=TEXT, value=QUANTITY, shared=FLAG),
        lambda stage, spec: stage.cluster.metric(spec["name"], spec.get("value"), shared=spec.get("shared", False)),
    ),
    "node_group": StepKind(
        "Declare a group of nodes that the node autoscaler grows and shrinks",
        record(
            "name",
            "max_size",
            name=TEXT,
            min_size=NATURAL,
            max_size=NATURAL,
            starts_in=DURATION,
            prefix=TEXT,
            **shapes.NODE_OPTIONS,
        ),
        nodes.node_group,
    ),
    "webhook": StepKind("Serve a webhook with a function", webhooks.SHAPE, webhooks.serve, webhooks.arguments),
    "crash": _pod_verb("crash", "Have containers exit with an error", exit_code=INTEGER),
    "complete": _pod_verb("complete", "Have containers exit with 0"),
    "hang": _pod_verb("hang", "Have containers stop answering probes"),
    "set_ready": _pod_verb("set_ready", "Override containers' readiness", "ready", ready=FLAG),
    "fail": _node_verb("fail", "Have nodes go silent"),
    "recover": _node_verb("recover", "Make nodes healthy again"),
    "reboot": _node_verb("reboot", "Reboot nodes"),
    "restart_agent": _node_verb("restart_agent", "Restart nodes' agents"),
    "pressure": _node_verb(
        "pressure",
        "Have nodes run short",
        "resource",
        resource=shapes.one_of("memory", "disk", "pid"),
        active=FLAG,
        evict=NATURAL,
    ),
    "cordon": _node_verb("cordon", "Mark nodes unschedulable"),
    "uncordon": _node_verb("uncordon", "Mark nodes schedulable"),
    "drain": _node_verb("drain", "Cordon nodes and evict their pods, one node after another", **shapes.DRAIN_OPTIONS),
    "add_nodes": StepKind("Have more nodes join", nodes.NODES, nodes.add, nodes.checked),
    "replace_nodes": StepKind(
        "Replace nodes one by one: add, drain and delete", replacement.SHAPE, replacement.replace, replacement.checked
    ),
    "deschedule": StepKind(
        "Run one descheduler cycle, with this policy or the cluster's",
        shapes.CONFIGURATION | {"type": ["string", "object", "null"]},
        lambda stage, policy: stage.cluster.deschedule(policy),
        inputs.policy,
    ),
    "deschedule_every": StepKind(
        "Run the descheduler now, and then at each interval",
        record("interval", interval=DURATION, policy=shapes.CONFIGURATION),
        lambda stage, arguments: stage.cluster.deschedule_every(*arguments),
        _deschedule_every,
    ),
    "start": StepKind(
        "Run a function or a kopf operator as a program",
        programs.START,
        lambda stage, arguments: stage.cluster.start(**arguments),
        programs.start_arguments,
    ),
    "stop": StepKind("Send programs SIGTERM", programs.PROGRAM, programs.verb("stop")),
    "kill": StepKind("End programs at once", programs.PROGRAM, programs.verb("kill")),
    "restart": StepKind("Kill programs and start them again", programs.PROGRAM, programs.verb("restart")),
    "disconnect": StepKind("Cut programs off from the cluster", programs.PROGRAM, programs.verb("disconnect")),
    "reconnect": StepKind("Let programs' requests through again", programs.PROGRAM, programs.verb("reconnect")),
    "lag": StepKind("Have programs' watches and cached lists run behind", programs.LAG, programs.verb("lag")),
    "outage": StepKind(
        "Disconnect every client for a time", DURATION, lambda stage, duration: stage.cluster.outage(duration)
    ),
    "advance": StepKind("Move the clock", DURATION, lambda stage, duration: stage.cluster.advance(duration)),
    "run_until": StepKind(
        "Move the clock until an expectation holds",
        record(**expectations.SUBJECTS, timeout=DURATION) | {"minProperties": 1},
        _run_until,
        _expectation,
    ),
    "expect": StepKind("Fail unless this holds now", expectations.EXPECTATION, expectations.verify, _expectation),
    "always": StepKind(
        "Fail unless this holds from now on, after every change", expectations.EXPECTATION, _always, _expectation
    ),
}
STEPS["refused"] = StepKind(
    "Fail unless the cluster refuses this step",
    record(**{name: STEPS[name].shape for name in refusals.REFUSABLE}, **refusals.CLAIMS),
    _refused,
    _refusal,
)
