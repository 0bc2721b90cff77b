"""All cases, and the files that their real answers are kept in."""

import gzip
import json
import random
from pathlib import Path

import yaml

from tests.conformance.admission.pod_security import pod_security
from tests.conformance.admission.policies import policy, written_policy
from tests.conformance.admission.rbac import rbac
from tests.conformance.admission.rules import written_rule
from tests.conformance.admission.service_accounts import service_account

CASES = Path(__file__).parents[1] / "cases"
RANDOM = CASES / "admission.jsonl.gz"
WRITTEN = CASES / "admission_written.jsonl.gz"
POD_EDGES = CASES / "admission_pod_edges.jsonl.gz"
WEBHOOKS = CASES / "webhooks.jsonl.gz"
OUTCOMES = CASES / "cel_expressions.answers.json"


def random_cases(seed, count):
    rng = random.Random(seed)
    families = [rbac] * count + [pod_security] * count + [policy] * (count // 2) + [service_account] * (count // 4)
    return [{"family": make.__name__, **make(f"case-{index}", rng)} for index, make in enumerate(families)]


def written_cases():
    sources = (("cel", "rule", "cel_rules.yaml", written_rule), ("policy", "policy", "policies.yaml", written_policy))
    return [
        {"family": family, **make(f"{prefix}-{index}", row)}
        for family, prefix, file, make in sources
        for index, row in enumerate(yaml.safe_load((CASES / file).read_text(encoding="utf-8")))
    ]


def expressions():
    lines = (CASES / "cel_expressions.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def read_recording(path):
    """The cases by name: the family and the number within it."""
    families = {}
    for case in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
        families.setdefault(case["family"], []).append(case)
    return {f"{family}-{index}": case for family, cases in families.items() for index, case in enumerate(cases)}
