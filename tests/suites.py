"""Runs somebody else's test suite in a process of its own, to see what its author would see."""

import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from xml.etree import ElementTree


@dataclass
class Suite:
    output: str
    outcomes: dict
    """`passed`, `failure`, `error` or `skipped`, by the test's name."""
    texts: dict


def run_suite(folder, *arguments, python=sys.executable, **files):
    for name, text in files.items():
        (folder / f"{name}.py").write_text(textwrap.dedent(text))
    command = [python, "-m", "pytest", "--junitxml=results.xml", "-p", "no:cacheprovider", *arguments]
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    suite = Suite(done.stdout + done.stderr, {}, {})
    assert (folder / "results.xml").exists(), suite.output
    for case in ElementTree.parse(folder / "results.xml").iter("testcase"):
        verdict = next((child for child in case if child.tag in ("failure", "error", "skipped")), None)
        suite.outcomes[case.get("name")] = "passed" if verdict is None else verdict.tag
        suite.texts[case.get("name")] = "" if verdict is None else verdict.text
    return suite
