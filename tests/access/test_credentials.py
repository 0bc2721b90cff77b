"""Tokens and certificates on the cluster's clock, which a recording of a real server can't show."""

import base64
import ssl
from contextlib import closing
from http.client import HTTPSConnection

import pytest
import yaml
from kubernetes import client

from harness import NotSimulatedWarning, make
from tests.access.helpers import ACCOUNT, ROBOT, refusal, who_am_i
from tests.conformance.access.certificates import APPROVED, conditions, signing_request, with_key


def with_token(cluster, token):
    api_client = cluster.client()
    api_client.set_default_header("Authorization", f"Bearer {token}")
    return api_client


def request_token(**spec):
    answer = client.CoreV1Api().create_namespaced_service_account_token(
        "robot", "default", {"spec": {"audiences": [], **spec}}
    )
    return answer.status.token


def review(token):
    return client.AuthenticationV1Api().create_token_review({"spec": {"token": token}}).status


def over_https(server, token=None, certificate=None):
    context = ssl.create_default_context(cafile=server.certificate_authority)
    if certificate:
        context.load_cert_chain(certificate)
    with closing(HTTPSConnection("127.0.0.1", server.port, context=context)) as connection:
        connection.request("GET", "/api/v1/nodes", headers={"Authorization": f"Bearer {token}"} if token else {})
        return connection.getresponse().status


@pytest.fixture
def certificate(cluster, tmp_path):
    """A file with a certificate for jane that lasts an hour, and its key."""
    cluster.apply(signing_request("jane"))
    client.CertificatesV1Api().patch_certificate_signing_request_approval("jane", conditions(APPROVED))
    path = tmp_path / "jane.pem"
    path.write_bytes(with_key(cluster.get("csr", "jane")["status"]["certificate"]))
    return path


def test_a_token_expires_on_the_clusters_clock(cluster):
    cluster.apply(ACCOUNT)
    token = request_token(expirationSeconds=600)
    cluster.advance("11m")
    assert who_am_i(with_token(cluster, token)).username == ROBOT

    cluster.advance(1)

    assert refusal(who_am_i, with_token(cluster, token), code=401) == "Unauthorized"
    assert "has expired" in review(token).error


def test_a_token_ends_with_its_pod(cluster):
    pod = make.pod("web")
    pod["spec"]["serviceAccountName"] = "robot"
    cluster.apply(ACCOUNT, pod)
    token = request_token(boundObjectRef={"kind": "Pod", "name": "web"})
    assert review(token).authenticated
    cluster.delete("Pod", "web")
    assert "invalidated" in review(token).error


def test_a_token_that_is_cut_short_is_refused(cluster):
    cluster.apply(ACCOUNT)
    refusal(who_am_i, with_token(cluster, request_token()[:-1]), code=401)


def test_a_token_secret_has_what_a_client_needs(cluster):
    metadata = {"name": "key", "annotations": {"kubernetes.io/service-account.name": "robot"}}
    cluster.apply({"kind": "Secret", "metadata": metadata, "type": "kubernetes.io/service-account-token"}, ACCOUNT)
    cluster.settle()
    data = {key: base64.b64decode(value) for key, value in cluster.get("Secret", "key")["data"].items()}

    assert data["ca.crt"] == cluster.serve().certificate_authority.read_bytes()
    assert over_https(cluster.serve(), data["token"].decode()) == 403


def test_a_loaded_token_secret_stays_without_its_account(cluster):
    metadata = {"name": "key", "annotations": {"kubernetes.io/service-account.name": "absent"}}
    secret = {"kind": "Secret", "metadata": metadata, "type": "kubernetes.io/service-account-token"}
    cluster.load(secret | {"data": {"token": "YQ=="}})
    cluster.settle()
    assert cluster.get("Secret", "key")["data"] == {"token": "YQ=="}


def test_the_tokens_of_kubeconfigs_can_be_reviewed(cluster):
    server = cluster.serve()
    token = yaml.safe_load(cluster.kubeconfig("jane").read_text())["users"][0]["user"]["token"]
    assert (over_https(server, server.token), over_https(server, token)) == (200, 403)
    assert [review(each).user.username for each in (server.token, token)] == ["kube-harness", "jane"]


def test_a_token_that_was_ignored_in_process_is_no_good_over_https(cluster):
    assert who_am_i(with_token(cluster, "production")).username == "kube-harness"
    assert over_https(cluster.serve(), "production") == 401


def test_a_certificate_expires_on_the_clusters_clock(cluster, certificate):
    assert over_https(cluster.serve(), certificate=certificate) == 403
    cluster.advance("1h1s")
    assert over_https(cluster.serve(), certificate=certificate) == 401


def test_the_official_client_shows_its_certificate(cluster, certificate):
    server = cluster.serve()
    configuration = client.Configuration(host=server.url)
    configuration.ssl_ca_cert = str(server.certificate_authority)
    with pytest.warns(NotSimulatedWarning, match="a certificate that it may have is not seen"):
        who_am_i(client.ApiClient(configuration))

    configuration.cert_file = str(certificate)
    with client.ApiClient(configuration) as api_client:
        assert who_am_i(api_client).groups == ["team", "system:authenticated"]


def test_signing_requests_are_cleaned_up(cluster, certificate):
    cluster.apply(signing_request("pending"))
    for wait, left in (("59m", ["jane", "pending"]), ("1m", ["pending"]), ("23h", [])):
        cluster.advance(wait)
        assert [request.name for request in cluster.list("csr")] == left
