"""The table of steps. Each has the shape of its argument, and the call of the Python API that it stands for."""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from harness.core.errors import WaitTimeout, suggestion
from harness.model import pods
from harness.model.manifests import Manifest
from harness.model.objects import Object
from harness.scenario import expectations, inputs, scripting, shapes
from harness.scenario.shapes import DURATION, FLAG, INTEGER, NATURAL, TEXT, Shape, record, short_or
from harness.scenario.stage import Stage

_SOURCES = shapes.several({"type": ["string", "object"]})
_OBJECT = {"kind": TEXT, "name": TEXT, "namespace": TEXT}


@dataclass(frozen=True, slots=True)
class StepKind:
    description: str
    shape: Shape
    perform: Callable[[Stage, Any], object]
    prepare: Callable[[Manifest, Path], Any] = lambda argument, folder: argument.content
    """Turns the argument as written into what `perform` takes, when the scenario is read."""


def _located(argument: Manifest, folder: Path) -> Manifest:
    return argument


def _node_verb(verb: str, description: str, *required: str, **options: Shape) -> StepKind:
    def perform(stage: Stage, spec: Any) -> None:
        arguments = {"node": spec} if isinstance(spec, str) else dict(spec)
        for node in _matching("node", stage.cluster.list("Node"), arguments.pop("node")):
            getattr(stage.cluster.node(node.name), verb)(**arguments)

    full = record("node", *required, node=TEXT, **options)
    return StepKind(description, full if required else short_or("object", full, TEXT), perform)


def _pod_verb(verb: str, description: str, *required: str, **options: Shape) -> StepKind:
    def perform(stage: Stage, spec: Any) -> None:
        arguments = {"pod": spec} if isinstance(spec, str) else dict(spec)
        namespace, count = arguments.pop("namespace", "default"), arguments.pop("count", None)
        active = [pod for pod in stage.cluster.list("Pod", namespace) if pods.is_active(pod)]
        for pod in _matching("active pod", active, arguments.pop("pod"))[:count]:
            getattr(stage.cluster.pod(pod.name, namespace), verb)(**arguments)

    full = record("pod", *required, pod=TEXT, namespace=TEXT, count=shapes.POSITIVE, container=TEXT, **options)
    return StepKind(description, full if required else short_or("object", full, TEXT), perform)


def _matching(noun: str, objects: list[Object], glob: str) -> list[Object]:
    """Generated names can't be written down, so a verb takes a glob."""
    found = [obj for obj in objects if fnmatchcase(obj.name, glob)]
    if not found:
        raise ValueError(f'no {noun} matches "{glob}"{suggestion(glob, (obj.name for obj in objects))}')
    return found


def _run_until(stage: Stage, expectation: Manifest) -> None:
    __tracebackhide__ = True
    timeout = expectation.content.get("timeout", "1h")
    try:
        stage.cluster.run_until(lambda: not any(expectations.unmet(stage, expectation)), timeout)
    except WaitTimeout:
        expectations.verify(stage, expectation, f"after waiting {timeout}{'s' * (not isinstance(timeout, str))}, ")
        raise


def _always(stage: Stage, expectation: Manifest) -> None:
    def holds() -> bool:
        expectations.verify(stage, expectation)
        return True

    stage.cluster.always(holds, f"of {expectation.origin}" if expectation.document else "of the scenario")


_IMAGE = record(
    "glob",
    glob=TEXT,
    **dict.fromkeys(("starts_in", "ready_after", "runs_for", "hangs_after", "stops_in"), DURATION),
    exit_code=INTEGER,
    oom=FLAG,
    pull_error={"type": ["boolean", "string"]},
    logs={"type": ["string", "array", "object"]},
)
_DELETE = record(
    "kind", "name", **_OBJECT, grace_period=NATURAL, propagation=shapes.one_of("Background", "Foreground", "Orphan")
)

STEPS = {
    "apply": StepKind(
        "Create or update objects", _SOURCES, lambda stage, found: stage.cluster.apply(found), inputs.strict_manifests
    ),
    "load": StepKind(
        "Restore objects as given", _SOURCES, lambda stage, found: stage.cluster.load(found), inputs.manifests
    ),
    "patch": StepKind(
        "Merge-patch an object",
        record("kind", "name", "patch", **_OBJECT, patch=shapes.MAPPING),
        lambda stage, spec: stage.cluster.patch(**spec),
    ),
    "delete": StepKind("Delete an object", _DELETE, lambda stage, spec: stage.cluster.delete(**spec)),
    "react": StepKind("Script the outcome of actions", scripting.REACT, scripting.react),
    "fake_plugin": StepKind(
        "Install a fake plugin with a chain of reactors", scripting.FAKE_PLUGIN, scripting.fake_plugin
    ),
    "image": StepKind("Script what an image's containers do", _IMAGE, lambda stage, spec: stage.cluster.image(**spec)),
    "crash": _pod_verb("crash", "Have containers exit with an error", exit_code=INTEGER),
    "complete": _pod_verb("complete", "Have containers exit with 0"),
    "hang": _pod_verb("hang", "Have containers stop answering probes"),
    "set_ready": _pod_verb("set_ready", "Override containers' readiness", "ready", ready=FLAG),
    "fail": _node_verb("fail", "Have nodes go silent"),
    "recover": _node_verb("recover", "Make nodes healthy again"),
    "reboot": _node_verb("reboot", "Reboot nodes"),
    "restart_agent": _node_verb("restart_agent", "Restart nodes' agents"),
    "pressure": _node_verb(
        "pressure", "Have nodes run short", "resource", resource=shapes.one_of("memory", "disk", "pid"), active=FLAG
    ),
    "cordon": _node_verb("cordon", "Mark nodes unschedulable"),
    "uncordon": _node_verb("uncordon", "Mark nodes schedulable"),
    "drain": _node_verb(
        "drain",
        "Cordon nodes and evict their pods",
        timeout=DURATION,
        force=FLAG,
        delete_emptydir_data=FLAG,
        grace_period=NATURAL,
    ),
    "deschedule": StepKind(
        "Run one descheduler cycle, with this policy or the cluster's",
        shapes.CONFIGURATION | {"type": ["string", "object", "null"]},
        lambda stage, policy: stage.cluster.deschedule(policy),
        inputs.configuration,
    ),
    "advance": StepKind("Move the clock", DURATION, lambda stage, duration: stage.cluster.advance(duration)),
    "run_until": StepKind(
        "Move the clock until an expectation holds",
        record(**expectations.SUBJECTS, timeout=DURATION)
        | {"if": {"required": ["timeout"]}, "then": {"minProperties": 2}, "minProperties": 1},
        _run_until,
        _located,
    ),
    "expect": StepKind("Fail unless this holds now", expectations.EXPECTATION, expectations.verify, _located),
    "always": StepKind(
        "Fail unless this holds from now on, after every change", expectations.EXPECTATION, _always, _located
    ),
}
