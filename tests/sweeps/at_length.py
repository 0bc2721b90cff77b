"""Whole sweeps of the examples, which take minutes: tox -e sweeps"""

import re
import shlex

import pytest

from tests.suites import run_suite
from tests.sweeps.planted import RUNS, copy_examples

FINDING = re.compile(r", at \S+(?: \(\S+\))?: (\w+).*?replay: pytest ([^\n]*)", re.DOTALL)


@pytest.mark.parametrize("test", RUNS)
def test_the_sweep_finds_the_bug_and_its_command_replays(tmp_path, test):
    swept = run_suite(copy_examples(tmp_path), f"planted_bugs.py::{test}", "--tb=native", python=None)
    error, command = FINDING.search(swept.texts[test]).groups()
    replayed = run_suite(tmp_path, *shlex.split(command), "--tb=native", python=None)
    assert replayed.outcomes == {test: "failure"}
    assert error in replayed.texts[test]


def test_the_long_sweeps_of_the_twins_pass(tmp_path):
    swept = run_suite(copy_examples(tmp_path), "mended_operators.py", "--tb=native", python=None)
    assert set(swept.outcomes.values()) == {"passed"}, swept.output


@pytest.mark.parametrize("test", list(RUNS)[6:])  # Which copy gets which port does depend on faults.
def test_a_mended_program_converges_under_two_faults(tmp_path, test):
    files = [copy_examples(tmp_path) / name for name in ("test_mended.py", "mended_operators.py")]
    for file in files:
        file.write_text(re.sub(r"fault_sweep.*", "fault_sweep(depth=2, converges=True)", file.read_text()))
    swept = run_suite(tmp_path, *map(str, files), "-k", test, "--tb=native", python=None)
    assert swept.outcomes == {test: "passed"}, swept.texts[test]
