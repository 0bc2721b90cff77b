"""Namespaces, constraints, drain and resources."""

import pytest

from harness import NotSettled
from harness.agent import FakeFiles, FakeSystemd, Provisioner, parse_pods

PORTS = 'pod "ports" { provider "range" "tcp" { min = 3000, max = 3001 } }'


def user(name, provider="ports.tcp", extra=""):
    blob = f'blob "/{name}" {{ source = "${{resource.{name}.http.value}}" }}'
    return f'pod "{name}" {{ resource "{provider}" "http" {{}} {blob} {extra} }}'


def restarted(agent, **sets):
    agent.close()
    successor = Provisioner(agent.evaluator.systemd, agent.evaluator.files)
    successor.open()
    for namespace, text in sets.items():
        successor.sync(namespace, parse_pods(text))
    return successor


def blobs(agent):
    return {path: text for path, text in agent.evaluator.files.items() if "systemd" not in path}


def starts(agent):
    return {name: unit.starts for name, unit in agent.evaluator.systemd.units.items()}


@pytest.fixture
def agent():
    agent = Provisioner(FakeSystemd(), FakeFiles())
    agent.open()
    return agent


def test_private_wins_and_the_public_pod_takes_over(agent):
    pods = parse_pods('pod "web" { blob "/who" { source = "${pod.namespace}" } }')
    agent.sync("private", pods)
    agent.sync("public", pods)
    assert blobs(agent) == {"/who": "private"}

    agent.sync("private", [])
    assert blobs(agent) == {"/who": "public"}


def test_an_empty_sync_removes_the_last_pod(agent):
    agent.sync("public", parse_pods('pod "web" { unit "u" {} }'))
    agent.sync("public", [])

    assert (list(agent.evaluator.files), agent.status) == ([], {})


def test_an_unknown_namespace_is_refused(agent):
    with pytest.raises(ValueError, match='did you mean "public"'):
        agent.sync("pubilc", [])


def test_pods_follow_their_constraints(agent):
    first = 'pod "db" { constraint { "${meta.rack}" = "r1" } }'
    second = 'pod "app" { constraint { "${provision.db.state}" = "done" } }'
    agent.sync("private", parse_pods(first + second))
    assert agent.status == {}

    agent.set_meta({"rack": "r1"})
    assert list(agent.status) == ["db", "app"]

    agent.set_meta({"rack": "r2"})
    assert agent.status == {}


def test_constraints_that_undo_each_other_are_reported(agent):
    with pytest.raises(NotSettled, match="flip"):
        agent.sync("private", parse_pods('pod "flip" { constraint { "${provision.flip.present}" = "!= true" } }'))


def test_drain_removes_every_pod_and_frees_resources(agent):
    agent.sync("private", parse_pods(PORTS + user("x")))

    agent.set_drain(True)
    assert list(agent.evaluator.files) == []
    assert not any(key.startswith("resource.") for key in agent.environment)

    agent.set_drain(False)
    assert blobs(agent) == {"/x": "3000"}


def test_a_full_range_serves_the_next_request_on_release(agent):
    agent.sync("private", parse_pods(PORTS + user("x") + user("y") + user("z")))
    assert blobs(agent) == {"/x": "3000", "/y": "3001"}
    assert agent.environment["resource.x.http.provider"] == "ports.tcp"
    assert agent.environment["resource.z.http.failure"] == "not-available"

    agent.sync("private", parse_pods(PORTS + user("y") + user("z")))
    assert blobs(agent) == {"/y": "3001", "/z": "3000"}


def test_a_request_waits_for_its_provider(agent):
    agent.sync("public", parse_pods(user("x")))
    assert blobs(agent) == {}

    agent.sync("private", parse_pods(PORTS))
    assert blobs(agent) == {"/x": "3000"}


def test_a_range_without_max_is_wide(agent):
    agent.sync("private", parse_pods('pod "ports" { provider "range" "tcp" { min = 4294967295 } }' + user("x")))

    assert blobs(agent) == {"/x": "4294967295"}


def test_an_unknown_kind_of_provider_fails_its_requests(agent):
    agent.sync("private", parse_pods(PORTS.replace("range", "pool") + user("x")))

    assert agent.environment["resource.x.http.failure"] == "invalid-provider-kind"


def test_a_pair_that_quotes_a_resource_does_not_block_its_request(agent):
    picky = user("x", extra='constraint { "${resource.x.http.value}" = ">= 3000" }')
    agent.sync("private", parse_pods(PORTS + picky))

    assert blobs(agent) == {"/x": "3000"}


def test_the_pods_own_pair_wins_over_the_resources(agent):
    (pod,) = parse_pods(user("x", extra='constraint { "${resource.x.http.allocated}" = "false" }'))

    assert agent.evaluator.get_constraint(pod) == {"${resource.x.http.allocated}": "false"}


def test_a_restart_keeps_values_and_restarts_nothing(agent):
    private = PORTS + 'pod "after" { constraint { "${provision.ports.state}" = "done" } }'
    agent.sync("private", parse_pods(private))
    agent.sync("public", parse_pods(user("x") + user("y")))
    agent.sync("public", parse_pods(user("y")))
    before = starts(agent)

    agent = restarted(agent, private=private, public=user("y"))

    assert (blobs(agent), starts(agent)) == ({"/y": "3001"}, before)


def test_a_recovered_pod_stays_until_its_own_namespace_omits_it(agent):
    agent.sync("public", parse_pods('pod "web" {}'))

    agent = restarted(agent, private="")
    assert agent.status["web"]["state"] == "dirty"

    agent.sync("public", [])
    assert list(agent.evaluator.files) == []
