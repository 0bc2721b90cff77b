"""The commands of docs/guide-questions.md print what it shows."""

import shlex

import pytest

from tests.test_docs import ROOT, blocks

SESSIONS = blocks(ROOT / "docs" / "guide-questions.md", "console")


@pytest.mark.parametrize(("session", "status"), list(zip(SESSIONS, (0, 1, 0, 0), strict=True)), ids=range(4))
def test_a_command_prints_what_the_guide_shows(command, monkeypatch, session, status):
    monkeypatch.chdir(ROOT / "examples" / "guides")
    line, _, shown = session.partition("\n")

    result = command(*shlex.split(line.removeprefix("$ kube-harness ")))

    assert (result.exit_code, result.stdout, result.stderr) == (status, shown, "")
