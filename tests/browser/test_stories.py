"""What a page tells of objects, programs and faults."""

import re

import pytest
from playwright.sync_api import expect

OPERATOR = "test_a_new_image_is_listed"


def story_of(page, label):
    page.select_option("#object", label=label)
    return page.locator("#story")


def test_a_failure_shows_its_file_line_and_source(show):
    page = show(OPERATOR)
    expect(page.locator("#verdict")).to_contain_text("{'blog': 'blog:1'} == {'blog': 'blog:2'}")
    expect(page.locator("#place")).to_have_text(re.compile(r"^failing\.py:\d+$"))
    expect(page.locator(".culprit")).to_contain_text('assert cluster.get("ConfigMap", "websites")')


def test_an_operators_page_opens_at_its_last_change(show):
    page = show(OPERATOR)
    expect(page.locator("#story h2")).to_have_text("Website default/blog")
    expect(page.locator("#story .chosen")).to_contain_text("changed by website_operator")
    expect(page.locator("#story .chosen .added")).to_contain_text("image: blog:2")
    expect(page.locator("#story .chosen")).to_be_in_viewport()


def test_a_program_has_a_lane_with_its_life_and_its_log(show):
    page = show(OPERATOR)
    lane = page.locator(".lane", has=page.locator(".bar.program"))
    marks = lane.locator(".mark").evaluate_all("marks => marks.map(mark => mark.title)")
    assert marks == ["website_operator disconnect", "website_operator kill"]
    expect(story_of(page, "Program website_operator").locator("table").first.locator("tr")).to_have_text(
        ["+0srunning", "+3mdisconnected", "+4mrunning", "+11mstopped", "+12mrunning"]
    )
    lane.locator(".dash.log").last.click()
    expect(page.locator("#story .detail")).to_contain_text("Timer 'certificate' succeeded")


def test_a_row_opens_in_full(show):
    page = show(OPERATOR)
    page.locator("#actions tr", has_text="Handler 'deploy' failed").click()
    expect(page.locator("#story .detail")).to_contain_text("apps.create_namespaced_deployment(namespace, deployment)")


def test_a_config_map_has_its_writes_and_events(show):
    story = story_of(show("test_requests"), "ConfigMap settings")
    expect(story.locator(".write b")).to_have_text(["created by test (api.create)", "changed by client (api.patch)"])
    expect(story.locator(".write").last.locator(".removed, .added")).to_have_text(["- colour: red", "+ colour: blue"])
    expect(story.locator(".entry .badge")).to_have_text(["changed nothing", "dry run", "Warning event"])


def test_a_secret_shows_no_value(show):
    page = show("test_requests")
    expect(story_of(page, "Secret keys")).to_contain_text("key: (hidden)")
    assert not re.search(r"hunter22|aHVudGVyMjI", page.content())


def test_dry_runs_are_not_drawn(show):
    page = show("test_requests")
    expect(page.locator("#actions .badge", has_text="dry run")).to_have_count(5)
    titles = page.locator(".pod").evaluate_all("bars => bars.map(bar => bar.title)")
    assert titles == ["Pod default/kept: ready", "Pod default/done: removed"]
    expect(page.locator("#chart .cordoned, #chart .eviction")).to_have_count(0)


def test_a_delete_whose_response_is_lost_removes_at_its_time(show):
    story = story_of(show("test_requests"), "Pod done (removed)")
    expect(story.locator(".write").last).to_have_text("+3m30sremoved by client (api.delete) response lost")


@pytest.mark.parametrize(("pod", "missing"), [("mounts", 'configmap "ini"'), ("reads", 'secret "keys"')])
def test_a_waiting_pod_names_what_is_missing(show, pod, missing):
    states = story_of(show("test_pods"), f"Pod {pod}").locator("table").first
    expect(states.locator("tr").last).to_contain_text(re.compile(f"waiting: .*{missing} not found"))
    expect(states).not_to_contain_text("crashing")


def test_a_reboot_a_crash_and_a_pressure_eviction_are_marked(show):
    page = show("test_pods")
    for words in ("heavy was crashed", "big was rebooted", "light was evicted"):
        page.locator(f".mark[title*='{words}']").click()
        expect(page.locator("#story .detail")).to_contain_text(words)


def test_a_placement_says_why_each_node_lost_and_which_came_second(show):
    story = story_of(show("test_pods"), "Pod heavy")
    for words in ("went to big", "small: Insufficient cpu", "tainted: node(s) had untolerated", "runner-up, middling"):
        expect(story).to_contain_text(words)


def test_a_forks_node_is_up_until_it_fails(show):
    page = show("test_fork")
    page.select_option("#run", index=1)
    assert page.locator(".pod").bounding_box()["x"] < page.locator(".mark").bounding_box()["x"]
    assert page.locator(".mark").bounding_box()["x"] < page.locator("#chart .down").bounding_box()["x"]
    expect(story_of(page, "Pod a")).to_contain_text("It had this node when the cluster was forked.")


def test_of_many_nodes_the_one_in_trouble_is_in_sight(show):
    page = show("test_one_of_many_nodes_fails")
    expect(page.locator(".lane.node .name").first).to_have_text("node-42")
    expect(page.locator("#story h2")).to_have_text("Pod default/db")
    expect(page.locator("#left-out")).to_contain_text("nodes with no pod shown")


@pytest.mark.parametrize(
    ("fault", "meaning", "point"),
    [("watch-end", "the watch ends", "api.watch"), ("conflict", "somebody else wrote first", "api.update")],
)
def test_a_sweeps_run_names_its_fault_and_opens_where_it_struck(show, fault, meaning, point):
    page = show("test_sweep")
    expect(page.locator("#run option")).to_have_count(2)
    page.select_option("#run", label=page.locator("#run option", has_text=fault).text_content())
    expect(page.locator("#faults")).to_contain_text(f"{fault}: {meaning}")
    expect(page.locator("#replay")).to_contain_text(f"pytest failing.py::test_sweep --kube-replay={fault}@")
    expect(page.locator("#actions .chosen")).to_contain_text(point)
    page.fill("#search", "nothing-has-this-name")
    expect(page.locator(".mark.struck")).to_be_in_viewport()


def test_users_text_shows_as_text(show):
    page = show("test_markup")
    for place in ("#verdict", "#actions", "#story"):
        expect(page.locator(place)).to_contain_text("</script><img src=x onerror=alert(1)>")
    expect(page.locator("img")).to_have_count(0)


def test_an_empty_cluster_draws_too(show):
    expect(show("test_empty").locator("#action-count")).to_have_text("0")
