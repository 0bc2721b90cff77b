"""The rules of Kubernetes that several components share, and the decoder of configurations."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

import pytest

from harness import ApiError, ApiWarning, make
from harness.core.clock import parse_go_duration
from harness.model.decoding import FieldError, Parsed, Percentage, decode
from harness.model.labels import is_label_key
from harness.model.objects import as_object
from harness.model.percentages import scaled
from harness.model.ports import HostPort, host_ports
from harness.model.qos import qos_class
from harness.model.selector_index import label_keys, selector_keys
from harness.model.selectors import parse_selector
from harness.model.storage import LEGACY_CLASS, class_name, mismatch
from tests.scheduler.storage import claim, volume

EXACT = {"requests": {"cpu": "1", "memory": "1Gi"}, "limits": {"cpu": "1000m", "memory": "1024Mi"}}


def test_sidecars_hold_their_host_ports_and_other_init_containers_do_not():
    sidecar = {"restartPolicy": "Always", "ports": [{"hostPort": 1}]}
    spec = {"initContainers": [sidecar, {"ports": [{"hostPort": 2}]}], "containers": [{"ports": [{"hostPort": 3}]}]}
    assert [port.port for port in host_ports({"spec": spec})] == [1, 3]


@pytest.mark.parametrize(
    ("other", "conflicts"),
    [(("TCP", 80, "0.0.0.0"), True), (("TCP", 80, "10.0.0.2"), False), (("UDP", 80, "10.0.0.1"), False)],
)
def test_host_ports_conflict_by_protocol_and_address(other, conflicts):
    assert HostPort("TCP", 80, "10.0.0.1").conflicts_with(HostPort(*other)) is conflicts


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"containers": [{}]}, "BestEffort"),
        ({"containers": [{"resources": EXACT}]}, "Guaranteed"),
        ({"containers": [{"resources": EXACT}], "initContainers": [{}]}, "Burstable"),
        ({"containers": [{}], "resources": EXACT}, "Guaranteed"),
    ],
)
def test_qos_class_counts_init_containers_and_pod_level_resources(spec, expected):
    assert qos_class(spec) == expected


def test_an_empty_legacy_annotation_still_names_the_class():
    annotated = as_object(claim("c", "fast", annotations={LEGACY_CLASS: ""}))
    assert class_name(annotated) == ""
    assert mismatch(as_object(volume("v", "")), annotated) is None
    assert mismatch(as_object(volume("v", "fast")), annotated) == "storageClassName does not match"


@pytest.mark.parametrize("selector", ["", "app=web", "app=web,tier in (a,b)", "tier,app notin (db)"])
def test_a_selector_and_an_object_that_it_matches_share_exactly_one_index_key(selector):
    pod = as_object(make.pod("p", labels={"app": "web", "tier": "a"}, namespace="shop"))
    assert len(set(selector_keys("shop", parse_selector(selector))) & set(label_keys(pod))) == 1


@pytest.mark.parametrize(("amount", "down", "up"), [(3, 3, 3), ("25%", 2, 3), ("30%", 3, 3), ("0%", 0, 0)])
def test_a_count_or_a_percentage_of_ten(amount, down, up):
    assert (scaled(amount, 10, round_up=False), scaled(amount, 10, round_up=True)) == (down, up)


def test_label_keys():
    assert all(map(is_label_key, ["a", "a.io/B_c", "x" * 63]))
    assert not any(map(is_label_key, ["", "/a", "A.io/b", "a/b/c", "x" * 64, "x" * 254 + "/a"]))


def test_a_claim_whose_legacy_annotation_is_empty_binds_to_a_volume_without_a_class(cluster):
    cluster.apply(volume("fast", "fast"), volume("plain", ""))
    with pytest.warns(ApiWarning, match="deprecated"):
        cluster.apply(claim("c", "fast", annotations={LEGACY_CLASS: ""}))
    cluster.settle()
    assert cluster.get("PersistentVolumeClaim", "c")["spec"]["volumeName"] == "plain"


def test_a_go_duration_has_a_sign_and_no_days():
    assert parse_go_duration("-1h30m") == -5400
    with pytest.raises(ValueError, match="the longest unit is the hour"):
        parse_go_duration("1d")


def test_a_cron_jobs_interval_is_a_go_duration(cluster):
    cluster.apply(make.cron_job("signed", "@every +1h"))
    with pytest.raises(ApiError, match="failed to parse duration @every 1d"):
        cluster.apply(make.cron_job("days", "@every 1d"))


@dataclass(frozen=True)
class Window:
    low: Percentage = 0
    high: Percentage = 100
    mode: Annotated[int, Parsed(int)] = 0
    max_age: timedelta | None = None

    def __post_init__(self):
        if self.low > self.high:
            raise FieldError("low", "must not be above high")


def test_decoding_follows_the_annotations():
    assert decode(Window, {"mode": "7", "maxAge": "1m", "low": None}) == Window(mode=7, max_age=timedelta(minutes=1))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"low": 5, "high": 4}, "window.low: must not be above high"),
        ({"high": 101}, "window.high: must be from 0 to 100, got 101"),
        ({"high": True}, "window.high: must be a whole number, got True"),
        ({"mode": "x"}, 'window.mode: invalid value "x"'),
        ({"maxage": "1m"}, 'window.maxage: unknown field; did you mean "maxAge"?'),
    ],
)
def test_a_decoding_error_has_the_whole_path(content, message):
    with pytest.raises(FieldError) as raised:
        decode(Window, content, "window")
    assert str(raised.value).startswith(message)
