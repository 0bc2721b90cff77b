"""A few seeded stories. `python -m tests.stories 0:200` runs more."""

import pytest

from tests.stories.story import Story

pytestmark = pytest.mark.filterwarnings("ignore::harness.NotSimulatedWarning", "ignore::harness.PolicyWarning")


def digest_of(seed, steps):
    story = Story(seed)
    try:
        story.run(steps)
        return story.digest()
    except Exception as error:
        error.add_note("\n".join(["the story so far:", *story.told]))
        raise
    finally:
        story.cluster.close()


@pytest.mark.parametrize("seed", range(3))
def test_a_story_breaks_no_invariant(seed):
    assert digest_of(seed, steps=60)  # The story itself asserts, after every step.


def test_a_story_is_the_same_each_time():
    assert digest_of(4, steps=30) == digest_of(4, steps=30)
