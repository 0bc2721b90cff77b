"""The strategy is tested in a whole cluster, with fakes for the plugins around it."""

from pathlib import Path

import pytest
from retired_images import QuietHours, RemoveRetiredImages

from harness import ApiError, ConfigError, make
from harness.fakes import FakeBalancePlugin, FakeFilterPlugin

POLICY = Path(__file__).with_name("retired_images_policy.yaml")


@pytest.fixture
def cluster(cluster):
    cluster.install(RemoveRetiredImages)
    cluster.apply(
        make.nodes(2),
        make.stateful_set("shop", image="shop:1.4"),
        make.stateful_set("mail", image="mail:1.0"),
        make.stateful_set("search", image="search:2.0"),
    )
    cluster.advance("1h")
    return cluster


def test_only_pods_with_a_retired_image_go(cluster):
    report = cluster.deschedule(POLICY)

    assert sorted(report.evicted) == ["default/mail-0", "default/shop-0"]
    assert report.why("shop-0").endswith("by RemoveRetiredImages: it runs shop:1.4")


def test_it_asks_the_filters_about_its_candidates_and_heeds_them(cluster):
    guard = FakeFilterPlugin("guard")
    guard.add_reactor("Filter", lambda action: action.name != "mail-0")
    cluster.install(guard)

    report = cluster.deschedule(POLICY)

    assert report.evicted == ["default/shop-0"]
    assert sorted(action.name for action in guard.actions) == ["mail-0", "shop-0"]


def test_it_is_done_before_the_balancing_starts(cluster):
    balancer = FakeBalancePlugin("balancer")
    balancer.add_reactor("Balance", lambda action: True)
    cluster.install(balancer)

    cluster.deschedule(POLICY)

    cluster.actions.assert_order("api.evict", "api.evict", balancer.actions)


def test_a_failed_eviction_does_not_stop_it(cluster):
    cluster.react("api.evict", times=1, raises=ApiError(500))

    report = cluster.deschedule(POLICY)

    assert (len(report.evicted), [refusal.kept_by for refusal in report.refusals]) == (1, ["api.evict"])


def test_the_shop_is_left_alone_while_it_is_open(cluster):
    cluster.install(QuietHours)
    cluster.advance("8h")

    assert cluster.deschedule(POLICY).why("shop-0").endswith("by QuietHours: the shop is open")


def test_it_loops_for_as_long_as_the_template_names_the_retired_image(cluster):
    cluster.apply(make.stateful_set("shop", image="shop:2.0"))

    result = cluster.what_if(POLICY, interval="1h")

    assert [loop.workload for loop in result.loops] == ["default/mail"]


def test_a_policy_that_would_evict_everything_is_refused(cluster):
    with pytest.raises(ConfigError, match=r"args\.images: .* would evict every pod"):
        cluster.deschedule(POLICY.read_text().replace("*:1.*", "*"))
