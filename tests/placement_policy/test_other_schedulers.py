"""A policy steers only through the scheduler plugin, and says so when a pod goes round it."""

import warnings

import pytest

from harness import NotSimulatedWarning
from tests.placement_policy.helpers import layout, other, pods, policy, settled, wanted

OFFERS = {"schedulerName": "offers"}


def test_pods_that_the_offers_scheduler_places_against_a_policy_are_warned_of_once(cluster):
    expected = 'the offers scheduler ignores placement policies, such as "p" for default/web-00'
    with pytest.warns(NotSimulatedWarning, match=expected) as caught:
        settled(cluster, wanted(), other(), pods(2, spec=OFFERS), policy("100%"))

    assert len(caught) == 1
    assert layout(cluster) == "oo"


def test_there_is_no_warning_for_pods_that_it_placed_earlier_or_that_no_policy_selects(cluster):
    with warnings.catch_warnings(action="error"):
        settled(cluster, wanted(), other(), pods(1, "early", spec=OFFERS))
        settled(cluster, policy("100%"), pods(1, "job", labels={"app": "job"}, spec=OFFERS), pods(1))

    assert layout(cluster) == "oow"
