"""The examples in the README and in docs/ run as their readers would run them, and the links lead somewhere."""

import re
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.version import Version

from tests.suites import run_suite

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def is_within_reach(page, code):
    if page.name == "cel.md":
        return sys.version_info < (3, 15)  # There is no later build of the library.
    if "_pod_resize" in code:
        return Version(version("kubernetes")) >= Version("32")
    if "harness.kopf" in code and "fault_sweep" in code:
        return Version(version("kopf")) >= Version("1.42.2")  # The sweep finds that an older one gives up at a 429.
    return True


def test_every_example_passes(tmp_path):
    expected = 0
    for page in PAGES:
        stem = page.stem.lower().replace("-", "_")
        for number, code in enumerate(blocks(page, "python")):
            assert "def test_" in code, f"{page.name}: example {number} has no test"
            if is_within_reach(page, code):
                (tmp_path / f"test_{stem}_{number}.py").write_text(code)
                expected += 1
        for number, text in enumerate(blocks(page, "yaml")):
            if "kind: Scenario" in text:
                (tmp_path / f"{stem}_{number}.scenario.yaml").write_text(text)
    (tmp_path / "manifests").symlink_to(ROOT / "examples" / "scenarios" / "manifests")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    suite = run_suite(
        tmp_path, "--ignore=examples", "-o", "asyncio_mode=auto", "-W", "error::harness.NotSimulatedWarning"
    )
    assert set(suite.outcomes.values()) == {"passed"}, suite.output
    assert len(suite.outcomes) >= expected


def test_a_block_with_a_title_shows_that_file():
    pattern = re.compile(r'^```\w+ title="(.+?)"\n(.*?)^```', re.MULTILINE | re.DOTALL)
    shown = dict(found for page in PAGES for found in pattern.findall(page.read_text()))
    assert shown
    assert shown == {name: (ROOT / name).read_text() for name in shown}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def anchors(page):
    """As GitHub makes them of the headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_anchor_leads_to_a_heading():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([\w./-]*)#([^)]+)\)", page.read_text())]
    assert links
    dead = [
        (page.name, file, name)
        for page, (file, name) in links
        if name not in anchors(page.parent / (file or page.name))
    ]
    assert dead == []


def test_every_path_that_the_architecture_names_exists():
    paths = re.findall(r"`(\w+/[\w./]*)`", (ROOT / "docs" / "architecture.md").read_text())
    assert paths
    assert [path for path in paths if not ((ROOT / path).exists() or (ROOT / "harness" / path).exists())] == []
