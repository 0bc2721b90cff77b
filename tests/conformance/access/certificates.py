"""Conversations about CertificateSigningRequests."""

import base64
import tempfile
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.conformance.access.objects import RBAC, WHO_AM_I, binding, grant, named, rule

GROUP = "certificates.k8s.io"
REQUESTS = f"/apis/{GROUP}/v1/certificatesigningrequests"
CLIENT = "kubernetes.io/kube-apiserver-client"
KUBELET_CLIENT = "kubernetes.io/kube-apiserver-client-kubelet"
KUBELET_SERVING = "kubernetes.io/kubelet-serving"
NODE = "CN=system:node:a,O=system:nodes"
ASKER = {"user": "asker", "groups": ["system:masters"]}
APPROVED = {"type": "Approved", "status": "True"}
KEY = ec.generate_private_key(ec.SECP256R1())


def encoded(content):
    return base64.b64encode(content).decode()


def signing_request(name, subject="CN=jane,O=team", hosts=(), **spec):
    builder = x509.CertificateSigningRequestBuilder().subject_name(x509.Name.from_rfc4514_string(subject))
    if hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(x509.DNSName, hosts)), critical=False)
    pem = builder.sign(KEY, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    usual = {"request": encoded(pem), "signerName": CLIENT, "usages": ["client auth"], "expirationSeconds": 3600}
    return named(name, apiVersion=f"{GROUP}/v1", kind="CertificateSigningRequest", spec=usual | spec)


def with_key(certificate):
    """What a client loads: the certificate from a request's status, and its key."""
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return base64.b64decode(certificate) + KEY.private_bytes(*form)


def conditions(*entries):
    return {"status": {"conditions": list(entries)}}


def invalid_requests(session):
    for changes in (
        {"usages": []},
        {"usages": ["client auth", "flying", "client auth"]},
        {"signerName": ""},
        {"signerName": "example.com"},
        {"signerName": "example/a"},
        {"signerName": "Example.com/a_b"},
        {"signerName": "kubernetes.io/legacy-unknown"},
        {"expirationSeconds": 599},
        {"request": encoded(b"a"), "signerName": "a.example/b"},
        {"request": encoded(b"a")},
        {"subject": "CN=jane,O=system:masters"},
        {"username": "another", "groups": ["other"], "uid": "7"},
    ):
        session.ask("POST", f"{REQUESTS}?dryRun=All", signing_request("Any_Name", **changes), **ASKER)


def approval(session):
    path = f"{REQUESTS}/approval"
    writing = rule("patch", "certificatesigningrequests/approval certificatesigningrequests/status", GROUP)
    grant(session, "clerk", writing)
    grant(session, "notary", writing, rule("approve sign", "signers", GROUP, "a.example/*"))
    made = signing_request("approval", signerName="a.example/b") | conditions(APPROVED)
    session.ask("POST", REQUESTS, made, **ASKER)
    session.settle()
    session.ask("PATCH", path, {"spec": {"usages": ["any"]}, **conditions(APPROVED)})
    session.ask("PATCH", f"{path}/status", conditions(APPROVED))
    session.ask("PATCH", f"{path}/approval", conditions(APPROVED), user="clerk")
    for entries in (
        [APPROVED, {"type": "Denied", "status": "True"}],
        [{"type": "Approved", "status": "False"}],
        [{"type": "Approved"}, {"status": "Maybe"}],
        [APPROVED, APPROVED],
        [APPROVED],
        [],
    ):
        session.ask("PATCH", f"{path}/approval", conditions(*entries), user="notary")
    session.ask("PATCH", f"{path}/approval", {"status": {"certificate": encoded(b"a")}}, user="notary")
    session.ask("PATCH", f"{path}/status", {"status": {"certificate": encoded(b"a")}}, user="notary")
    failed = {"type": "Failed", "status": "True"}
    for user in ("clerk", "notary"):
        session.ask("PATCH", f"{path}/status", conditions(APPROVED, failed), user=user)
    session.ask("PATCH", f"{path}/status", conditions(), user="notary")
    session.ask("DELETE", path)


def signing(session):
    serving = {"signerName": KUBELET_SERVING, "usages": ["digital signature", "server auth"]}
    kubelet = {"signerName": KUBELET_CLIENT, "usages": ["digital signature", "key encipherment", "client auth"]}
    requests = [
        signing_request("jane"),
        signing_request("server", usages=["client auth", "server auth"]),
        signing_request("signature", usages=["digital signature"]),
        signing_request("foreign", signerName="a.example/b"),
        signing_request("serving", NODE, ["a.example"], **serving),
        signing_request("no-hosts", NODE, **serving),
        signing_request("no-node", "CN=a,O=system:nodes", ["a.example"], **serving),
        signing_request("no-group", "CN=system:node:a", **kubelet),
        signing_request("hosts", NODE, ["a.example"], **kubelet),
        signing_request("few-usages", NODE, signerName=KUBELET_CLIENT),
    ]
    for request in requests:
        session.arrange("POST", REQUESTS, request, **ASKER)
        session.arrange("PATCH", f"{REQUESTS}/{request['metadata']['name']}/approval", conditions(APPROVED))
    role = "system:certificates.k8s.io:certificatesigningrequests:"
    for user, name in (("joiner", "nodeclient"), ("system:node:a", "selfnodeclient")):
        session.arrange("POST", f"{RBAC}/clusterrolebindings", binding(name, role + name, user))
    grant(session, "stranger", rule("create", "certificatesigningrequests", GROUP))
    session.settle()
    for user, groups in (("joiner", ["system:masters"]), ("system:node:a", ["system:masters"]), ("stranger", [])):
        requests.append(signing_request(user, NODE, **kubelet))
        session.arrange("POST", REQUESTS, requests[-1], user=user, groups=groups)
    session.settle()
    issued = [session.ask("GET", f"{REQUESTS}/{request['metadata']['name']}") for request in requests]
    session.ask("PATCH", f"{REQUESTS}/jane/status", {"status": {"certificate": issued[4]["status"]["certificate"]}})
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "jane.pem")
        file.write_bytes(with_key(issued[0]["status"]["certificate"]))
        session.ask("POST", WHO_AM_I, {}, certificate=file)
        session.ask("GET", "/api/v1/nodes", certificate=file)


CONVERSATIONS = (invalid_requests, approval, signing)
