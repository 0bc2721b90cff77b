"""The filter, mostly in a run of 200 nodes and over 38,000 actions."""

from playwright.sync_api import expect


def test_words_pick_exactly(show):
    page = show("test_large")
    expect(page.locator(".pod")).to_have_count(2000)
    for query, pods in {"web": 200, "api": 900, "label:app=web-cache": 900, "web node-1,node-2": 2}.items():
        page.fill("#search", query)
        expect(page.locator(".pod")).to_have_count(pods)
    page.fill("#search", "kind:Deployment")
    expect(page.locator(".bar")).to_have_count(3)


def test_one_pod_comes_with_its_story_all_its_actions_and_the_faults(show):
    page = show("test_large")
    page.fill("#search", "web node-1")
    expect(page.locator(".pod")).to_have_count(1)
    expect(page.locator(".lane.node .name")).to_have_text(["node-1"])
    expect(page.locator("#story")).to_contain_text("Why it went to node-1")
    for point in ("api.create", "scheduler.filter", "api.bind", "agent.write_unit"):
        expect(page.locator("#actions")).to_contain_text(point)
    expect(page.locator(".mark.fault")).to_have_count(2)


def test_only_failed_finds_two_faults_among_them_all(show):
    page = show("test_large")
    page.check("#only-failed")
    expect(page.locator("#actions tr")).to_contain_text(["500 InternalError"] * 2)
    expect(page.locator("#action-count")).to_contain_text("2 matching, out of 38")


def test_typing_after_show_more_draws_a_short_list_again(show):
    page = show("test_large")
    for _ in range(3):
        page.locator("#more").dispatch_event("click")
    expect(page.locator("#actions tr")).to_have_count(3200)
    page.press("#search", "w")
    expect(page.locator("#actions tr")).to_have_count(200)


def test_states(show):
    page = show("test_pods")
    page.fill("#search", "state:waiting")
    expect(page.locator(".pod")).to_have_text(["mounts", "reads"])
    page.fill("#search", "crashing")
    expect(page.locator(".pod")).to_have_text(["heavy"])


def test_actors_and_text(show):
    page = show("test_a_new_image_is_listed")
    page.fill("#search", "actor:test kind:Website")
    expect(page.locator("#actions td:last-child")).to_have_text(["Website default/blog by test"] * 3)
    page.fill("#search", '"changed nothing"')
    expect(page.locator("#actions tr")).to_have_count(1)
    page.fill("#search", "")
    page.check("#only-own")
    expect(page.locator("#actions")).not_to_contain_text("scheduler")
