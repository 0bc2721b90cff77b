"""Records what kube-apiserver, with its default admission plugins, answers to the cases of `conformance/admission`.

python -m tests.real.record_admission written               # after a change to cel_rules.yaml or policies.yaml
python -m tests.real.record_admission expressions           # after a change to cel_expressions.txt
python -m tests.real.record_admission random                # the random cases that the tests replay
python -m tests.real.record_admission pod-edges --count 60  # the rarer rules of PodSecurity and ServiceAccount
python -m tests.real.record_admission compare --seed 2      # new random cases, compared at once and not kept
"""

import argparse
import gzip
import json
import sys
import time
from collections import Counter
from functools import partial

from tests.conformance.admission import cases as admission
from tests.conformance.admission.answers import ask, comparable, play_on_harness
from tests.conformance.admission.pod_edges import edge_cases
from tests.conformance.admission.rules import expression_outcome
from tests.real.realkube import RealKube

_CATCH_UP_S = 20
"""For caches, aggregated roles and default accounts."""


def asker(kube):
    connection = kube.connect()

    def send(method, path, headers, body):
        connection.request(method, path, body, {"Authorization": f"Bearer {kube.token}", **headers})
        response = connection.getresponse()
        return response.status, response.getheaders(), response.read()

    return partial(ask, send)


def set_up(ask_real, case):
    """Why a case can't be set up, if it can't. A new definition or namespace takes a moment to be of use."""
    for request in case["setup"]:
        for _ in range(100):
            answer = ask_real(request)
            if answer["code"] not in (403, 404):
                break
            time.sleep(0.1)
        if answer["code"] >= 300:
            return f"{request}\n{answer}"
    return None


def answered(ask_real, cases):
    if failures := [failure for case in cases if (failure := set_up(ask_real, case))]:
        sys.exit("\n".join(failures))
    time.sleep(_CATCH_UP_S)
    return [{**case, "answers": [ask_real(request) for request in case["probes"]]} for case in cases]


def save(path, cases):
    path.write_bytes(gzip.compress("".join(json.dumps(case) + "\n" for case in cases).encode(), mtime=0))


def compare(cases):
    total, agreed = Counter(), Counter()
    for case in cases:
        rows = zip(case["probes"], comparable(case["answers"]), comparable(play_on_harness(case)), strict=True)
        wrong = [(probe, real, ours) for probe, real, ours in rows if real != ours]
        total[case["family"]] += 1
        agreed[case["family"]] += not wrong
        for probe, real, ours in wrong[:1]:
            print(f"setup {case['setup']}\nprobe {probe}\nreal  {real}\nours  {ours}\n")
    for family in total:
        print(f"{family:16} {agreed[family]}/{total[family]}")
    return agreed == total


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["written", "expressions", "random", "pod-edges", "compare"])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=80)
    parser.add_argument("--family", help="compare only this one")
    options = parser.parse_args()
    with RealKube(controllers=True, service_accounts=True) as kube:
        ask_real = asker(kube)
        if options.what == "expressions":
            outcomes = {line: expression_outcome(ask_real, line) for line in admission.expressions()}
            admission.OUTCOMES.write_text(json.dumps(outcomes, indent=0) + "\n")
        elif options.what == "written":
            save(admission.WRITTEN, answered(ask_real, admission.written_cases()))
        elif options.what == "random":
            save(admission.RANDOM, answered(ask_real, admission.random_cases(options.seed, options.count)))
        elif options.what == "pod-edges":
            save(admission.POD_EDGES, answered(ask_real, edge_cases(options.seed, options.count)))
        else:
            cases = admission.random_cases(options.seed, options.count) + edge_cases(options.seed, options.count)
            chosen = [case for case in cases if options.family in (None, case["family"])]
            sys.exit(not compare(answered(ask_real, chosen)))


if __name__ == "__main__":
    main()
