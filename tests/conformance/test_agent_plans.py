"""Replays answers that were recorded from soil's own planning code."""

import gzip
import json
from pathlib import Path

import pytest

from harness.agent import Allocation, Evaluation, EvaluatorState, parse_pods, satisfies

RECORDING = Path(__file__).parent / "cases" / "agent.jsonl.gz"
CASES = [json.loads(line) for line in gzip.decompress(RECORDING.read_bytes()).splitlines()]


def cases(kind):
    return pytest.mark.parametrize("case", [case for case in CASES if case["kind"] == kind], ids=lambda it: it["id"])


def allocation(pod):
    if pod is None:
        return None
    (manifest,) = parse_pods(pod["hcl"], namespace=pod["namespace"])
    return Allocation.from_manifest(manifest, pod["env"])


def steps(evaluation):
    return [[step.phase, step.action, step.path] for step in evaluation.plan]


def test_every_recorded_case_is_replayed():
    assert len(CASES) == 200
    assert {case["kind"] for case in CASES} == {"plan", "state", "constraint"}


@cases("plan")
def test_plan_and_files_are_soils(case):
    left, right = allocation(case["left"]), allocation(case["right"])

    assert steps(Evaluation(left, right)) == case["plan"]
    if right is not None:
        sources = {file.path: file.source for file in [*right.units, *right.blobs]}
        assert {path: sources.get(path) for path in case["files"]} == case["files"]


@cases("state")
def test_the_same_evaluations_start_as_in_soil(case):
    state = EvaluatorState([allocation(pod) for pod in case["recovered"]])
    for step in case["steps"]:
        is_submit = step["op"] == "submit"
        ready = state.submit(step["name"], allocation(step["pod"])) if is_submit else state.commit(step["name"])
        assert [{"name": evaluation.name, "plan": steps(evaluation)} for evaluation in ready] == step["ready"]


@cases("constraint")
def test_constraints_hold_as_in_soil(case):
    for check in case["checks"]:
        assert satisfies(check["constraint"], case["env"]) == check["holds"], check["constraint"]
