"""The quick part of the proof that sweeps find the planted bugs. `at_length.py` has the rest."""

import re

import pytest

from tests.suites import run_suite
from tests.sweeps.planted import RUNS, copy_examples


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return copy_examples(tmp_path_factory.mktemp("examples"))


def run(folder, *arguments):
    return run_suite(folder, *arguments, "--tb=native", python=None)


def test_each_passes_its_plain_test(folder):
    plain = run(folder, "planted_bugs.py", "lucky_seed.py", "--kube-replay=seed=0")
    assert plain.outcomes == dict.fromkeys([*RUNS, "test_the_pods_node_is_cordoned"], "passed")


@pytest.mark.parametrize("test", RUNS)
def test_its_run_fails_the_bug_and_not_the_twin(folder, test):
    twins = "test_mended.py" if test in (folder / "test_mended.py").read_text() else "mended_operators.py"
    faulty = run(folder, f"planted_bugs.py::{test}", f"--kube-replay={RUNS[test]}")
    assert faulty.outcomes == {test: "failure"}
    assert "never struck" not in faulty.texts[test]
    assert run(folder, f"{twins}::{test}", f"--kube-replay={RUNS[test]}").outcomes == {test: "passed"}


def test_sweeps_find_the_quick_ones(folder):
    quick = list(RUNS)[:6]
    swept = run(folder, *(f"planted_bugs.py::{test}" for test in quick), "lucky_seed.py")
    for test in quick:
        assert re.search(rf"^  {re.escape(RUNS[test])}  ", swept.texts[test], re.MULTILINE), swept.texts[test]
    assert "--kube-replay=seed=" in swept.texts["test_the_pods_node_is_cordoned"]
