"""Outages, and views that lag."""

import time
from contextlib import suppress

import pytest
import requests
from kubernetes import client, watch
from urllib3.exceptions import HTTPError

from harness import make


def secret(name):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}}


def watcher(seen, resource="secret", timeout=3600):
    def run():
        lister = getattr(client.CoreV1Api(), f"list_namespaced_{resource}")
        version = lister("default").metadata.resource_version
        while True:
            try:
                options = {"resource_version": version, "timeout_seconds": timeout, "allow_watch_bookmarks": True}
                for event in watch.Watch().stream(lister, "default", **options):
                    metadata = event["raw_object"]["metadata"]
                    version = metadata["resourceVersion"]
                    if event["type"] != "BOOKMARK":
                        seen.append((event["type"], metadata["name"], time.time() % 3600))
            except HTTPError:
                time.sleep(7)

    return run


@pytest.mark.parametrize("timeout", [3600, 20])
def test_a_lagging_watch_gets_each_event_that_much_later(cluster, timeout):
    seen = []
    cluster.start(watcher(seen, timeout=timeout)).lag("90s")
    cluster.settle()

    cluster.apply(secret("a"))
    cluster.advance("10s")
    cluster.delete("Secret", "a")
    cluster.advance("5m")

    assert seen == [("ADDED", "a", 90), ("DELETED", "a", 100)]


def test_a_lag_is_for_one_program_and_kind_and_can_be_ended(cluster):
    late, other_kind, other_program = [], [], []
    program = cluster.start(watcher(late))
    program.lag("1h", "secrets")
    cluster.start(watcher(other_kind, "config_map")).lag("1h", "secrets")
    cluster.start(watcher(other_program))
    cluster.settle()

    cluster.apply(secret("a"), make.config_map("a"))
    cluster.advance("1m")
    assert (late, other_kind, other_program) == ([], [("ADDED", "a", 0)], [("ADDED", "a", 0)])

    program.lag(0)
    cluster.settle()
    assert late == [("ADDED", "a", 60)]


def test_only_a_list_from_the_cache_lags_even_after_an_own_write(cluster):
    def write_and_read():
        api, seen = client.CoreV1Api(), []
        api.create_namespaced_secret("default", secret("own"))
        for pause, version in ((0, "0"), (0, None), (29, "0"), (1, "0")):
            time.sleep(pause)
            listed = api.list_namespaced_secret("default", resource_version=version)
            seen.append([each.metadata.name for each in listed.items])
        return seen

    cluster.apply(secret("old"))
    program = cluster.start(write_and_read)
    program.lag("30s")
    cluster.advance("1m")

    assert program.result == [["old"], ["old", "own"], ["old"], ["old", "own"]]


def test_a_lag_of_an_unknown_kind_or_length_is_refused(cluster):
    program = cluster.start(lambda: None)
    with pytest.raises(ValueError, match="not a duration"):
        program.lag("soon")
    with pytest.raises(Exception, match='did you mean "Secret"'):
        program.lag(1, "Secert")


def test_an_outage_breaks_watches_and_refuses_requests_while_components_go_on(cluster):
    seen = []
    cluster.start(watcher(seen))
    cluster.settle()

    cluster.outage("1m")
    cluster.apply(secret("a"), make.node("a"), make.deployment("web"))
    cluster.advance("59s")
    with pytest.raises(HTTPError, match="outage for 1s more"):
        client.CoreV1Api().list_node()
    assert cluster.get("Deployment", "web")["status"]["readyReplicas"] == 1

    cluster.advance("1m")
    assert seen == [("ADDED", "a", 63)]


def test_a_program_that_retries_with_no_pause_outlasts_an_outage(cluster):
    def insist():
        while True:
            with suppress(HTTPError):
                client.CoreV1Api().list_node()
                return time.time() % 3600

    program = cluster.start(insist)
    cluster.outage("20s")
    cluster.advance("1m")
    assert program.result == 20


def test_over_https_address_and_credentials_outlast_an_outage_and_a_new_server(cluster):
    server = cluster.serve()

    def get(query="", **options):
        url, headers = f"{server.url}/api/v1/secrets{query}", {"Authorization": f"Bearer {server.token}"}
        return requests.get(url, headers=headers, verify=server.certificate_authority, **options)

    open_watch = get("?watch=1", stream=True)
    cluster.outage("1m")
    with pytest.raises(requests.RequestException):
        list(open_watch.iter_lines())
    with pytest.raises(requests.ConnectionError):
        get()

    cluster.advance("1m")
    assert get().ok

    server.close()
    assert cluster.serve(server.port).token == server.token
    assert get().ok
