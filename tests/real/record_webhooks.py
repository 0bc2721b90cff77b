"""Records how kube-apiserver calls webhooks, and what it makes of their answers. They are all on loopback.

python -m tests.real.record_webhooks                       # the cases that the tests replay
python -m tests.real.record_webhooks --seed 2 --to FILE    # other random chains
"""

import argparse
import sys
import time
from pathlib import Path

from tests.conformance.admission.cases import WEBHOOKS
from tests.conformance.admission.webhooks import ScriptedServer, webhook_cases
from tests.real.realkube import RealKube
from tests.real.record_admission import asker, save, set_up

_CATCH_UP_S = 8


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--to", type=Path, default=WEBHOOKS)
    options = parser.parse_args()
    cases = webhook_cases(options.seed, options.count)
    with ScriptedServer() as server, RealKube(service_accounts=True) as kube:
        ask = asker(kube)
        if failures := [failure for case in cases if (failure := set_up(ask, server.addressed(case)))]:
            sys.exit("\n".join(failures))
        time.sleep(_CATCH_UP_S)
        answered = [{**case, "answers": [server.observe(ask, probe) for probe in case["probes"]]} for case in cases]
    save(options.to, answered)


if __name__ == "__main__":
    main()
