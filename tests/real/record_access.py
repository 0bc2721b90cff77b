"""Records the real answers to the conversations of `tests/conformance/access`.

python -m tests.real.record_access
"""

import gzip
import json
import time
from functools import partial

from tests.conformance.access import CONVERSATIONS, RECORDING
from tests.conformance.access.session import Session
from tests.real.realkube import RealKube

SETTLING_SECONDS = 2


def main():
    answers = {}
    with RealKube(controllers=True, signs_certificates=True) as kube:
        time.sleep(10)  # The controllers start, and aggregate the built-in roles.
        for conversation in CONVERSATIONS:
            session = Session(kube.port, kube.dir / "tls.crt", kube.token, partial(time.sleep, SETTLING_SECONDS))
            conversation(session)
            answers[conversation.__name__] = session.answers
    RECORDING.write_bytes(gzip.compress(json.dumps(answers).encode(), mtime=0))


if __name__ == "__main__":
    main()
