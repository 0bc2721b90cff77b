"""Whatever is wrong with a request, the answer is a `Status`, and nothing is stored."""

import json
import random

import pytest

pytestmark = pytest.mark.cluster(scheduler=False, controllers=False, agents=False)

MAPS = "/api/v1/namespaces/default/configmaps"
JSON, YAML, PROTOBUF = "application/json", "application/yaml", "application/vnd.kubernetes.protobuf"
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))
LONG_ALIASES = f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]"


def sized(number, payload):
    assert len(payload) < 128
    return bytes([number << 3 | 2, len(payload)]) + payload


def protobuf(kind, message):
    return b"k8s\0" + sized(1, sized(1, b"v1") + sized(2, kind)) + sized(2, message)


CONFIG_MAP = protobuf(
    b"ConfigMap", sized(1, sized(1, b"a") + sized(2, b"")) + sized(2, sized(1, b"k") + sized(2, b"v"))
)

BODIES = {
    "empty": (JSON, b"", 400, "not valid JSON"),
    "cut short": (JSON, b'{"metadata": ', 400, "not valid JSON"),
    "not text": (JSON, b"\xff\xfe", 400, "not valid JSON"),
    "an array": (JSON, b"[]", 400, "must be an object"),
    "null": (JSON, b"null", 400, "must be an object"),
    "not a number": (JSON, b'{"a": NaN}', 400, "finite"),
    "metadata of the wrong type": (JSON, b'{"metadata": 1}', 400, ""),
    "a little too deep": (JSON, b'{"a":' * 101 + b"1" + b"}" * 101, 400, "100 levels"),
    "far too deep": (JSON, b"[" * 1_000_000, 400, "100 levels"),
    "too large": (JSON, b" " * (3 << 20) + b"{}", 413, "limit is 3145728"),
    "broken YAML": (YAML, b"a: [", 400, "YAML"),
    "deep YAML": (YAML, b"[" * 1_000_000, 400, "nest"),
    "many aliases": (YAML, LAUGHS.encode(), 400, "aliases"),
    "long aliases": (YAML, LONG_ALIASES.encode(), 413, "limit"),
    "not protobuf": (PROTOBUF, b"{}", 400, "prefix"),
    "short protobuf": (PROTOBUF, CONFIG_MAP[:-1], 400, "cut short"),
    "unknown kind": (PROTOBUF, protobuf(b"Nothing", b""), 400, 'no kind "Nothing"'),
    "unknown format": ("text/plain", b"{}", 415, "application/json"),
}


@pytest.mark.parametrize(("content_type", "body", "code", "message"), BODIES.values(), ids=BODIES)
def test_a_bad_body_is_refused(cluster, https, content_type, body, code, message):
    reply = https.request("POST", MAPS, body, {"Content-Type": content_type})

    assert (reply.code, reply.body["kind"], reply.body["code"]) == (code, "Status", code)
    assert message in reply.body["message"]
    assert cluster.list("ConfigMap") == []


@pytest.mark.parametrize(
    ("method", "path", "code"),
    [
        ("GET", "/nowhere", 404),
        ("GET", "/apis/nothing.example.com", 404),
        ("GET", "/apis/apps/v9/deployments", 404),
        ("GET", "/api/v1/po", 404),
        ("GET", "/api/v1/namespaces/default/nodes", 404),
        ("GET", "/api/v1/configmaps/a", 404),
        ("GET", f"{MAPS}/a/status", 404),
        ("POST", "/version", 405),
        ("POST", "/api/v1/configmaps", 405),
        ("DELETE", "/api/v1/namespaces", 405),
        ("GET", "/api/v1/namespaces/default/pods/a/eviction", 405),
        ("GET", f"{MAPS}?watch=1&timeoutSeconds=soon", 400),
        ("GET", "/api/v1/namespaces/default/pods/a/log?tailLines=-1", 422),
        ("GET", "/api/v1/namespaces/default/pods/a/log?sinceTime=noon", 400),
        ("GET", "/api/v1/namespaces/default/services/a/proxy/index.html", 501),
        ("GET", "/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas", 501),
        ("GET", "/metrics", 501),
    ],
)
def test_a_bad_route_or_option_is_refused(https, method, path, code):
    reply = https.request(method, path)
    assert (reply.code, reply.body["kind"]) == (code, "Status")


@pytest.mark.parametrize("authorization", ["", "Bearer", "Bearer wrong", "Bearer \xe9"])
def test_without_the_token_it_is_401(cluster, https, authorization):
    assert https.request("GET", MAPS, headers={"Authorization": authorization}).body["reason"] == "Unauthorized"
    cluster.actions.where("api.list").assert_none()


def test_broken_http_is_refused_without_a_traceback(https, caplog):
    assert https.request("POST", MAPS, b"not gzip", {"Content-Encoding": "gzip"}).code == 400
    assert https.request("GET", MAPS, headers={"Content-Length": "some"}).code == 400
    assert not caplog.records


def test_a_write_that_could_not_be_answered_is_not_made(cluster, https):
    body = json.dumps({"metadata": {"name": "a"}}).encode()
    assert https.request("POST", MAPS, body, {"Accept": "text/html"}).code == 406
    assert cluster.list("ConfigMap") == []


def test_a_duplicate_key_is_a_warning(https):
    reply = https.request("POST", MAPS, b'{"metadata": {"name": "a"}, "data": {"k": "1", "k": "2"}}')
    assert (reply.body["data"], reply.http["warnings"]) == ({"k": "2"}, ['299 - "duplicate field \\"data.k\\""'])


def test_protobuf_is_read_and_any_damage_to_it_is_the_clients_error(cluster):
    pool, host = (api := cluster.client()).rest_client.pool_manager, api.configuration.host

    def post(body):
        return pool.request("POST", f"{host}{MAPS}?dryRun=All", body=body, headers={"Content-Type": PROTOBUF})

    assert json.loads(post(CONFIG_MAP).data)["data"] == {"k": "v"}
    draw = random.Random(1)
    for _ in range(500):
        damaged = bytearray(CONFIG_MAP)
        damaged[draw.randrange(4, len(damaged))] = draw.randrange(256)
        assert post(bytes(damaged)).status in (201, 400, 422)
