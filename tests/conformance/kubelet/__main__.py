"""Prints where the harness differs from a recording, and how many cases agree."""

import sys

from tests.conformance.kubelet.replay import disagreements, load

cases = load(sys.argv[1])
failures = {case["name"]: lines for case in cases if (lines := disagreements(case))}
for name, lines in failures.items():
    print(name, *lines, sep="\n  ")
print(f"kubelet: {len(cases) - len(failures)}/{len(cases)} cases agree")
