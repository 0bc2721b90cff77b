"""`cluster.apply` treats a merge key that is repeated as kubectl 1.34.3 did."""

import pytest

from harness import ApiError, make

TCP = {"name": "tcp", "port": 53, "protocol": "TCP"}
UDP = {"name": "udp", "port": 53, "protocol": "UDP"}
HTTP = {"name": "http", "port": 80}


def apply_in_turn(cluster, *versions):
    for ports in versions:
        service = make.service("dns")
        service["spec"]["ports"] = ports
        cluster.apply(service)
    return [(port["name"], port["targetPort"]) for port in cluster.get("Service", "dns")["spec"]["ports"]]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ([TCP], [TCP, UDP], [("tcp", 53)]),
        ([TCP], [UDP, TCP], [("udp", 53)]),
        ([TCP, UDP], [TCP, UDP, HTTP], [("tcp", 53), ("udp", 53), ("http", 80)]),
        ([TCP, UDP], [TCP, UDP | {"targetPort": 54}], [("tcp", 54), ("udp", 53)]),
        ([HTTP], [HTTP, TCP, UDP], [("http", 80), ("tcp", 53)]),
        ([TCP, UDP, HTTP], [HTTP], [("http", 80)]),
        ([TCP, HTTP, UDP], [TCP, HTTP, UDP], [("tcp", 53), ("http", 80), ("udp", 53)]),
    ],
)
def test_a_change_lands_on_the_first_port_of_its_number(cluster, before, after, expected):
    assert apply_in_turn(cluster, before, after) == expected


@pytest.mark.parametrize(("after", "error"), [([TCP], "Required"), ([UDP], "Required"), ([UDP, TCP], "Duplicate")])
def test_some_changes_make_the_service_invalid(cluster, after, error):
    with pytest.raises(ApiError, match=error):
        apply_in_turn(cluster, [TCP, UDP], after)
