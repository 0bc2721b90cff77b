import json
import shutil

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect, sync_playwright

from harness import ApiError, Cluster, Status, make
from harness.cli.main import main

HOSTILE = "</script><img src=x onerror=alert(1)>"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture
def show(tmp_path):
    """Opens a cluster's timeline. The test fails on any console message, script error or request."""
    trouble, path = [], tmp_path / "timeline.html"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1400, "height": 800})
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

        def show(cluster, title="a test"):
            cluster.report(path, title)
            page.goto(path.as_uri())
            return page

        yield show
        browser.close()
    assert trouble == []


def test_filtering_and_a_pods_story(cluster, show):
    cluster.react("api.create", kind="Pod", times=1, raises=ApiError(500))
    cluster.apply(make.nodes(3), make.deployment("web", 4), make.pod("db", cpu=1))
    cluster.advance("1m")
    page = show(cluster)
    expect(page.locator(".pod")).to_have_count(5)
    expect(page.locator(".mark.fault")).to_have_count(1)

    page.fill("#search", "default/db")
    expect(page.locator(".pod")).to_have_count(1)
    expect(page.locator("#actions")).not_to_contain_text("web-")
    page.click(".pod")
    expect(page.locator("#story")).to_contain_text(f"Why it went to {cluster.get('Pod', 'db')['spec']['nodeName']}")
    expect(page.locator("#story")).to_contain_text("NodeResourcesFit")
    page.check("#to-scale")
    expect(page.locator(".pod")).to_be_visible()


def test_users_text_shows_as_text(cluster, show):
    cluster.react("scheduler.filter", returns=Status.unschedulable(HOSTILE))
    cluster.apply(make.nodes(1), make.pod("a"))
    cluster.settle()
    page = show(cluster, HOSTILE)
    page.click(".pod")
    for place in ("#title", "#actions", "#story"):
        expect(page.locator(place)).to_contain_text(HOSTILE)
    expect(page.locator("img")).to_have_count(0)


def test_five_hundred_pods_are_all_there(cluster, show):
    cluster.apply(make.nodes(20), make.deployment("web", 500))
    cluster.settle()
    page = show(cluster)
    expect(page.locator(".pod")).to_have_count(500)
    expect(page.locator("#left-out")).to_be_hidden()
    expect(page.locator("#action-count")).to_contain_text("the first 300 of")
    page.locator(".pod").last.click()
    expect(page.locator("#story")).to_contain_text("ready")


def test_a_failed_scenario_opens_at_its_last_step(show, tmp_path):
    steps = [{"apply": make.pod("a")}, {"advance": "1m"}, {"expect": {"pods": {"count": 2}}}]
    scenario = {"apiVersion": "kube-harness/v1", "kind": "Scenario", "cluster": {"nodes": 1}, "steps": steps}
    page = show(Cluster())
    CliRunner().invoke(main, ["run", "-", "--report", str(tmp_path / "timeline.html")], input=json.dumps(scenario))
    page.reload()
    expect(page.locator("#verdict")).to_contain_text("expected 2 Pod, found 1")
    expect(page.locator("#actions tr").first).to_contain_text("expect {pods")
    page.click("#verdict")
    expect(page.locator("#findings")).to_be_visible()
    page.uncheck("#newest-first")
    expect(page.locator("#actions tr").first).to_contain_text("Node node-0")


def test_what_is_left_out_is_said(cluster, show):
    cluster.apply(make.nodes(60))
    expect(show(cluster).locator("#left-out")).to_contain_text("10 nodes with no pod shown")


def test_an_empty_cluster_draws_too(cluster, show):
    expect(show(cluster).locator("#action-count")).to_have_text("0")
