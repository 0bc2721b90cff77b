"""What a user gets from pip, with nothing of the checkout in reach."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.suites import run_suite

ROOT = Path(__file__).parents[2]


def wheel(folder):
    subprocess.run(["git", "clone", "-q", ROOT, folder / "clone"], check=True)
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, folder / "clone"], check=True
    )
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_examples_pass_outside_the_checkout(source, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(tmp_path / "env", with_pip=True)
    programs, work = tmp_path / "env" / "bin", tmp_path / "work"
    subprocess.run([programs / "pip", "install", "-q", source(tmp_path)], check=True)
    for example in ("first_test", "scenarios"):
        shutil.copytree(ROOT / "examples" / example, work / example)

    suite = run_suite(work, "-W", "error", python=programs / "python")
    assert len(suite.outcomes) > 10
    assert set(suite.outcomes.values()) == {"passed"}, suite.output
    subprocess.run([programs / "kube-harness", "run", "scenarios", "--report", "page.html"], cwd=work, check=True)
    installed = {path.name for path in (tmp_path / "env").glob("lib/*/site-packages/*")}
    assert not installed & {"tests", "fixtures", "examples"}
