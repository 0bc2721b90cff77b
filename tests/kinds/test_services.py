import pytest

from harness import ApiError
from tests.kinds.manifests import service


def on_node_port(name, number):
    return service(name, type="NodePort", ports=[{"port": 80, "nodePort": number}])


def test_services_get_distinct_addresses_and_node_ports(server):
    specs = [each["spec"] for each in server.apply([service(f"s{index}", type="NodePort") for index in range(200)])]
    assert len({spec["clusterIP"] for spec in specs}) == 200
    assert len({spec["ports"][0]["nodePort"] for spec in specs}) == 200


def test_an_address_is_taken_until_its_service_is_deleted(server):
    server.apply(service("a", clusterIP="10.96.0.50"))
    with pytest.raises(ApiError, match="provided IP is already allocated"):
        server.apply(service("b", clusterIP="10.96.0.50"))
    server.delete("Service", "a")
    assert server.apply(service("b", clusterIP="10.96.0.50"))[0]["spec"]["clusterIPs"] == ["10.96.0.50"]


def test_a_refused_apply_takes_no_node_port(server):
    with pytest.raises(ApiError, match="provided port is already allocated"):
        server.apply(on_node_port("a", 30001), on_node_port("b", 30001))
    assert server.apply(on_node_port("b", 30001))


def test_a_node_port_must_be_in_range(server):
    with pytest.raises(ApiError, match="The range of valid ports is 30000-32767"):
        server.apply(on_node_port("a", 80))


def test_an_update_that_leaves_out_what_was_allocated_keeps_it(server):
    (before,) = server.apply(service(type="NodePort"))
    after = server.patch("Service", "a", {"spec": {"clusterIP": None, "clusterIPs": None, "ports": [{"port": 81}]}})
    assert after["spec"]["clusterIP"] == before["spec"]["clusterIP"]
    assert after["spec"]["ports"][0]["nodePort"] == before["spec"]["ports"][0]["nodePort"]


def test_a_change_of_type_gives_up_what_only_the_old_type_needed(server):
    server.apply(service(type="LoadBalancer", externalTrafficPolicy="Local"))
    spec = server.patch("Service", "a", {"spec": {"type": "ClusterIP"}})["spec"]
    assert spec.keys().isdisjoint({"healthCheckNodePort", "externalTrafficPolicy", "allocateLoadBalancerNodePorts"})
    assert "nodePort" not in spec["ports"][0]
