"""Runs somebody else's test suite, to see what its author would see."""

import contextlib
import gc
import io
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from unittest import mock
from xml.etree import ElementTree

import pytest


@dataclass
class Suite:
    output: str
    outcomes: dict
    """`passed`, `failure`, `error` or `skipped`, by the test's name."""
    texts: dict


def run_suite(folder, *arguments, python=sys.executable, **files):
    """With `python=None` it runs in this process, which saves the seconds that importing the official client takes."""
    for name, text in files.items():
        (folder / f"{name}.py").write_text(textwrap.dedent(text))
    arguments = ["--junitxml=results.xml", "-p", "no:cacheprovider", *arguments]
    environment = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    if python is None:
        output = _run_here(folder, arguments, environment)
    else:
        command = [python, "-m", "pytest", *arguments]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
        output = done.stdout + done.stderr
    suite = Suite(output, {}, {})
    assert (folder / "results.xml").exists(), suite.output
    for case in ElementTree.parse(folder / "results.xml").iter("testcase"):
        verdict = next((child for child in case if child.tag in ("failure", "error", "skipped")), None)
        suite.outcomes[case.get("name")] = "passed" if verdict is None else verdict.tag
        suite.texts[case.get("name")] = "" if verdict is None else verdict.text
    return suite


def _run_here(folder, arguments, environment):
    names = [path.stem for path in folder.glob("*.py")]
    shadowed = {name: sys.modules.pop(name) for name in names if name in sys.modules}
    gc.freeze()  # As it ends, pytest collects several times over, and would scan this whole process each time.
    try:
        with (
            contextlib.chdir(folder),
            contextlib.redirect_stdout(io.StringIO()) as output,
            mock.patch.dict(os.environ, environment, clear=True),
            mock.patch.object(sys, "path", list(sys.path)),
        ):
            pytest.main(["-o", "asyncio_default_fixture_loop_scope=function", *arguments])
    finally:
        gc.unfreeze()
        for name in names:
            sys.modules.pop(name, None)
        sys.modules.update(shadowed)
    return output.getvalue()
