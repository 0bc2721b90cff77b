"""Node agents: a kubelet's behaviour on top of soil's provision evaluator.

Each part imports only from those after it: `handles` (a test's verbs), `agents` (the component), `nodes`, `pods`,
`host` (what a pod finds on its node), and then `runtime` (what runs in a container) beside `soil`.
"""

from typing import TYPE_CHECKING

from harness.agent.runtime.images import ImageOptions
from harness.agent.soil.allocation import Allocation, Blob, SystemPaths, UnitFile
from harness.agent.soil.constraints import interpolate, satisfies
from harness.agent.soil.evaluator import Evaluator, EvaluatorConfig
from harness.agent.soil.files import FakeFiles, NodeError
from harness.agent.soil.instructions import (
    CommandInstruction,
    DeleteUnitInstruction,
    DestroyBlobInstruction,
    DisableUnitInstruction,
    EnableUnitInstruction,
    Instruction,
    WriteBlobInstruction,
    WriteUnitInstruction,
)
from harness.agent.soil.manifest import Manifest
from harness.agent.soil.plan import Evaluation, plan_blob
from harness.agent.soil.provisioner import Provisioner
from harness.agent.soil.recovery import recover
from harness.agent.soil.state import EvaluatorState
from harness.agent.soil.systemd import FakeSystemd
from harness.core.loading import lazy_names

if TYPE_CHECKING:
    from harness.agent.handles.drain import DrainError
    from harness.agent.handles.node import NodeHandle
    from harness.agent.handles.pod import PodHandle
    from harness.agent.soil.hcl import SoilSyntaxError
    from harness.agent.soil.parser import parse_pods
else:
    __getattr__, __dir__ = lazy_names(
        __name__,
        {
            "DrainError": "handles.drain",
            "NodeHandle": "handles.node",
            "PodHandle": "handles.pod",
            "SoilSyntaxError": "soil.hcl",
            "parse_pods": "soil.parser",
        },
    )

__all__ = [
    "Allocation",
    "Blob",
    "CommandInstruction",
    "DeleteUnitInstruction",
    "DestroyBlobInstruction",
    "DisableUnitInstruction",
    "DrainError",
    "EnableUnitInstruction",
    "Evaluation",
    "Evaluator",
    "EvaluatorConfig",
    "EvaluatorState",
    "FakeFiles",
    "FakeSystemd",
    "ImageOptions",
    "Instruction",
    "Manifest",
    "NodeError",
    "NodeHandle",
    "PodHandle",
    "Provisioner",
    "SoilSyntaxError",
    "SystemPaths",
    "UnitFile",
    "WriteBlobInstruction",
    "WriteUnitInstruction",
    "interpolate",
    "parse_pods",
    "plan_blob",
    "recover",
    "satisfies",
]
