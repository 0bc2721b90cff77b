"""The columns of pods. STATUS, READY and RESTARTS summarise the containers' states."""

from __future__ import annotations

from harness.model.frozen import Json, dig
from harness.transport.tables.columns import AGE, NAME, NONE, Column, Row, field, wide


def _sidecars(row: Row) -> list[str]:
    return [each["name"] for each in row.each("spec.initContainers") if each.get("restartPolicy") == "Always"]


def _unfinished_init(row: Row) -> int | None:
    """The position of the first init container that holds the pod up."""
    sidecars = _sidecars(row)
    for position, status in enumerate(row.each("status.initContainerStatuses")):
        succeeded = dig(status, ("state", "terminated", "exitCode")) == 0
        if not succeeded and not (status["name"] in sidecars and status.get("started")):
            return position
    return None


def _counted(row: Row) -> list[Json]:
    """The statuses that READY and RESTARTS speak of."""
    init, position = row.each("status.initContainerStatuses"), _unfinished_init(row)
    if position is not None and not row.holds("Initialized"):
        return init[: position + 1]
    return [each for each in init if each["name"] in _sidecars(row)] + row.each("status.containerStatuses")


def _trouble(status: Json) -> str:
    """Why a container is not running, if it says so."""
    if (ended := dig(status, ("state", "terminated"))) is not None:
        code = f"Signal:{ended['signal']}" if ended.get("signal") else f"ExitCode:{ended.get('exitCode', 0)}"
        return str(ended.get("reason") or code)
    return dig(status, ("state", "waiting", "reason")) or ""


def _is_serving(status: Json) -> bool:
    return bool(status.get("ready")) and dig(status, ("state", "running")) is not None


def _init_status(row: Row, position: int) -> str:
    trouble = _trouble(row.each("status.initContainerStatuses")[position])
    progress = f"{position}/{len(row.each('spec.initContainers'))}"
    return f"Init:{progress if trouble in ('', 'PodInitializing') else trouble}"


def _main_status(row: Row) -> str:
    statuses = row.each("status.containerStatuses")
    trouble = next(filter(None, map(_trouble, statuses)), "")
    if trouble == "Completed" and any(map(_is_serving, statuses)):
        return "Running" if row.holds("Ready") else "NotReady"
    return trouble


def _status(row: Row) -> str:
    phase = row.get("status.phase", "")
    if row.is_terminating and row.get("status.reason") == "NodeLost":
        return "Unknown"
    if row.is_terminating and phase not in ("Succeeded", "Failed"):
        return "Terminating"
    is_gated = row.condition("PodScheduled").get("reason") == "SchedulingGated"
    overall: str = "SchedulingGated" if is_gated else row.get("status.reason", phase)
    position = _unfinished_init(row)
    if position is None:
        return _main_status(row) or overall
    return (row.holds("Initialized") and _main_status(row)) or _init_status(row, position)


def _ready(row: Row) -> str:
    sidecars = _sidecars(row)
    lasting = [*sidecars, *(each["name"] for each in row.each("spec.containers"))]
    return f"{sum(each['name'] in lasting and _is_serving(each) for each in _counted(row))}/{len(lasting)}"


def _restarts(row: Row) -> str:
    statuses = _counted(row)
    total = sum(each.get("restartCount", 0) for each in statuses)
    last = max((dig(each, ("lastState", "terminated", "finishedAt")) or "" for each in statuses), default="")
    return f"{total} ({row.since(last)} ago)" if total and last else str(total)


def _gates(row: Row) -> str:
    gates = row.each("spec.readinessGates")
    return f"{sum(row.holds(gate['conditionType']) for gate in gates)}/{len(gates)}" if gates else NONE


COLUMNS = (
    NAME,
    Column("Ready", _ready),
    Column("Status", _status),
    Column("Restarts", _restarts),
    AGE,
    wide("IP", field("status.podIP", NONE)),
    wide("Node", field("spec.nodeName", NONE)),
    wide("Nominated Node", field("status.nominatedNodeName", NONE)),
    wide("Readiness Gates", _gates),
)
