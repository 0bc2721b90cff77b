from enum import StrEnum

import pytest

from harness import ApiError, make
from tests.kinds.manifests import manifest, pod


def test_a_wrong_type_names_the_field(server):
    with pytest.raises(
        ApiError, match=r"cannot unmarshal number into .*spec\.containers\.env\.value of type string"
    ) as error:
        server.apply(pod(container={"env": [{"name": "PORT", "value": 80}]}))
    assert error.value.code == 400


def test_a_bad_quantity_names_the_field(server):
    with pytest.raises(
        ApiError, match=r"quantities must match .* \(at spec\.containers\[0\]\.resources\.limits\.memory\)"
    ):
        server.apply(pod(container={"resources": {"limits": {"memory": "1GB"}}}))


def test_an_unknown_field_gets_a_suggestion(server):
    with pytest.raises(ApiError, match=r'spec\.containers\[0\]\.imagee.*did you mean "image"'):
        server.apply(pod(container={"imagee": "web:2"}))


def test_an_unknown_field_is_reported_every_time(server):
    for name in ("a", "b"):
        with pytest.raises(ApiError, match="nodename"):
            server.apply(pod(name, nodename="node-0"))


def test_a_flag_does_not_pass_for_the_number_that_was_accepted_before(server):
    server.apply(pod("a", terminationGracePeriodSeconds=1))
    with pytest.raises(ApiError, match="cannot unmarshal bool"):
        server.apply(pod("b", terminationGracePeriodSeconds=True))


def test_zeros_are_dropped_unless_they_differ_from_absence(server):
    (stored,) = server.apply(pod(hostNetwork=False, automountServiceAccountToken=False, nodeSelector={}, hostname=None))
    assert stored["spec"]["automountServiceAccountToken"] is False
    assert stored["spec"].keys().isdisjoint({"hostNetwork", "nodeSelector", "hostname"})


def test_enum_members_are_stored_as_text_and_times_in_utc(server):
    class Holder(StrEnum):
        ONE = "one"

    noon = "2030-01-01T12:00:00.000000+02:00"
    (lease,) = server.apply(
        manifest("Lease", "a", "coordination.k8s.io/v1", spec={"holderIdentity": Holder.ONE, "renewTime": noon})
    )
    assert lease["spec"] == {"holderIdentity": "one", "renewTime": "2030-01-01T10:00:00.000000Z"}
    assert type(lease["spec"]["holderIdentity"]) is str


def test_equal_pods_share_their_spec(server):
    one, other = server.apply(make.pod("a", cpu="100m"), make.pod("b", cpu="100m"))
    assert one["spec"] is other["spec"]


def test_a_change_shares_what_it_leaves_alone(server):
    (before,) = server.apply(make.deployment("web"))
    after = server.patch("Deployment", "web", {"spec": {"replicas": 5}})
    assert after["spec"]["template"] is before["spec"]["template"]
