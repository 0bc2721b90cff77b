"""The node agents give the statuses and Events that a real kubelet gave. Its races are left, each with its reason."""

from pathlib import Path

import pytest

from tests.conformance.kubelet.replay import disagreements, load

CASES = Path(__file__).parent / "cases"
SHORT_SIDECAR = "whether a kubelet sees a sidecar run that lives for half a second depends on when it looks"
LATE_BACKOFF = "a kubelet reports a pull's backoff only if the pod happens to be synced during it"
EXTRA_PROBE = "each sync of an unready pod probes it out of turn, and resets the ticker"
DIFFERENCES = {
    "pod-39": SHORT_SIDECAR,
    "pod-60": SHORT_SIDECAR,
    "pod-236": SHORT_SIDECAR,
    "pod-97": "the volume manager races with admission, and fails to mount for a pod that is rejected",
    "pod-102": LATE_BACKOFF,
    "pod-153": LATE_BACKOFF,
    "ephemeral-absent": LATE_BACKOFF,
    "ready-after-delay": EXTRA_PROBE,
    "ready-after-failure": EXTRA_PROBE,
    "started-at-once": "here a container that is up passes its startup probe at once, so that `settle` makes it ready",
    "restart-finished": "a restarted kubelet forgets the address of a finished pod",
}


def marked(case):
    reason = DIFFERENCES.get(case["name"])
    marks = [pytest.mark.xfail(strict=True, reason=reason)] if reason else []
    return pytest.param(case, id=case["name"], marks=marks)


@pytest.mark.parametrize("case", [marked(case) for case in load(CASES / "kubelet.jsonl.gz")])
def test_a_generated_pod_ends_up_as_on_a_real_kubelet(case):
    assert disagreements(case) == []


@pytest.mark.parametrize("case", [marked(case) for case in load(CASES / "kubelet_stories.jsonl.gz")])
def test_a_story_ends_as_on_a_real_kubelet(case):
    assert disagreements(case) == []
