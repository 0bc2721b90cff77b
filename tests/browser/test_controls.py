"""The keyboard, the colours and the run picker."""

import json
import subprocess
import sys

from playwright.sync_api import expect

from harness import make
from tests.browser.browsers import launch, new_page


def test_a_large_page_has_few_tab_stops(show):
    page = show("test_large")
    page.focus("#search")
    presses = 0
    while page.evaluate("document.activeElement.id") != "story":
        page.keyboard.press("Tab")
        presses += 1
        assert presses < 15


def test_marks_and_rows_open_by_keyboard(show):
    page = show("test_a_new_image_is_listed")
    page.focus("#chart [tabindex='0']")
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#story .detail")).to_contain_text("website_operator kill")

    page.focus("#actions [tabindex='0']")
    for key in ("End", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#story h2")).to_have_text("Node node-0")


def test_zoom_and_scale_keep_the_bars(show):
    page = show("test_a_new_image_is_listed")
    bar = page.locator(".bar.program")
    width = bar.bounding_box()["width"]
    page.check("#to-scale")
    page.fill("#zoom", "1")
    assert bar.bounding_box()["width"] > 2 * width


def test_a_node_that_is_down_shows_in_the_dark(playwright, browser, pages):
    with launch(playwright, browser.browser_type.name, "dark") as dark:
        page = new_page(dark, "dark")
        page.goto(pages["test_a_new_image_is_listed"].as_uri())
        expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 31)")
        expect(page.locator(".was-down .name")).to_have_css("color", "rgb(255, 136, 145)")
        stripes = page.locator("#chart .down").evaluate("down => getComputedStyle(down).backgroundImage")
        assert "rgba(255, 136, 145, 0.56" in stripes


def test_the_run_picker_has_file_names_and_survives_a_reload(show, tmp_path):
    for name, count in (("good", 1), ("bad", 2)):
        steps = [{"apply": make.pod("a")}, {"advance": "1m"}, {"expect": {"pods": {"count": count}}}]
        scenario = {"apiVersion": "kube-harness/v1", "kind": "Scenario", "cluster": {"nodes": 1}, "steps": steps}
        (tmp_path / f"{name}.yaml").write_text(json.dumps(scenario))
    command = [sys.executable, "-m", "harness", "run", "good.yaml", "bad.yaml", "--report", "page.html"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True, check=False).returncode == 1

    page = show(tmp_path / "page.html")
    expect(page.locator("#run option")).to_contain_text(["good.yaml", "bad.yaml"])
    expect(page.locator("#verdict")).to_contain_text("expected 2 Pod, found 1")
    expect(page.locator("#actions tr").first).to_contain_text("expect {pods")
    page.select_option("#run", index=0)
    page.reload()
    expect(page.locator("#run option:checked")).to_contain_text("good.yaml")
    expect(page.locator("#failure")).to_be_hidden()
