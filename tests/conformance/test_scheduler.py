"""The scheduler against recordings of kube-scheduler 1.34.3."""

from pathlib import Path

import pytest

from tests.conformance import scheduler_replay, scheduler_stories

RECORDINGS = Path(__file__).parent / "cases"
CASES = scheduler_replay.read_recording(RECORDINGS / "scheduler.jsonl.gz")
STORIES = scheduler_replay.read_recording(RECORDINGS / "scheduler_stories.jsonl.gz")


def test_every_recorded_case_is_replayed():
    assert len(CASES) == 504


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_one_pod_is_decided_score_for_score_as_upstream(case):
    real, ours = scheduler_replay.replay(case)
    assert ours == real


@pytest.mark.parametrize("story", STORIES, ids=lambda story: story["id"])
def test_a_changing_cluster_rests_where_a_real_one_does(story):
    for step, real, ours in scheduler_stories.replay(story):
        assert ours == real, f"at step {step}: {story['steps'][step][0]}"
