"""One scenario over many values."""

import json
import shlex

import pytest

from harness import ManifestError
from harness.scenario import read_scenarios

SCENARIO = """\
apiVersion: kube-harness/v1
kind: Scenario
name: sized
matrix: {size: [1, 2], tag: ["1.10", b]}
cluster: {nodes: $(size)}
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {tag: $(tag), text: "$(size) in $(HOME)"}}
  - expect: {nodes: {count: {min: 2}}}
"""


def test_each_combination_is_a_scenario(run_scenario):
    scenarios = read_scenarios(SCENARIO)

    assert [it.name for it in scenarios] == [
        f"sized [size={size}, tag={tag}]" for size in (1, 2) for tag in ("1.10", "b")
    ]
    assert run_scenario(scenarios[2]).get("ConfigMap", "c")["data"] == {"tag": "1.10", "text": "2 in $(HOME)"}


def test_a_chosen_value_keeps_its_cases_and_a_new_one_is_tried_in_all():
    cases = SCENARIO.replace('{size: [1, 2], tag: ["1.10", b]}', "[{size: 1, tag: a}, {tag: b, size: 2}]")
    found = read_scenarios(cases, values={"size": [2, 7]})
    assert [tuple(it.values.values()) for it in found] == [(2, "b"), (7, "a"), (7, "b")]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("nodes: $(size)", "nodes: $(sise)", ':5: the matrix has no "sise"; did you mean "size"'),
        ("$(tag)", '"${tag}"', r":4: nothing uses the matrix's \"tag\"; write \$\(tag\)"),
        ("{size:", "{n:", ":4: YAML reads n, no and off as false"),
        ("[1, 2]", "2", ":4: matrix.size: expected a list"),
        ("[1, 2]", "[]", ":4: matrix.size: the list is empty"),
        ("[1, 2]", "[1, two]", r":5: .*found 'two'.* \[size=two, tag=1.10\]"),
        ('{size: [1, 2], tag: ["1.10", b]}', "[{size: 1, tag: a}, {size: 2}]", ":4: each case needs the same names"),
    ],
)
def test_a_mistake_names_its_line(old, new, message):
    with pytest.raises(ManifestError, match=message):
        read_scenarios(SCENARIO.replace(old, new))


def test_a_version_that_is_set_stays_as_it_was_typed(command, tmp_path):
    (tmp_path / "s.yaml").write_text(SCENARIO)
    result = command("run", "s.yaml", "--set", "size=2", "--set", "tag=1.30", "--set", "tag=1.31", "-o", "json")
    assert [it["values"]["tag"] for it in json.loads(result.stdout)["results"]] == ["1.30", "1.31"]


def test_a_failed_case_replays_by_itself(command, tmp_path):
    (tmp_path / "s.yaml").write_text(SCENARIO)
    result = command("run", "s.yaml")
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (1, "2 passed, 2 failed")

    replay = shlex.split(result.stdout.partition("replay: kube-harness ")[2].splitlines()[0])
    (again,) = json.loads(command(*replay, "-o", "json").stdout)["results"]
    assert (again["values"], again["outcome"]) == ({"size": 1, "tag": "1.10"}, "failed")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("run s.yaml --set tags=a", 2, 'no matrix has "tags"; did you mean "tag"'),
        ("run s.yaml --set size", 2, "expected NAME=VALUE"),
        ("serve --scenario s.yaml", 2, "holds 4 scenarios, and only one can be served; choose a case"),
        ("serve --scenario s.yaml --set size=1 --set tag=b", 1, "s.yaml:8: expected at least 2 Node"),
    ],
)
def test_the_commands_say_what_is_wrong(command, tmp_path, arguments, status, message):
    (tmp_path / "s.yaml").write_text(SCENARIO)
    result = command(*arguments.split())
    assert result.exit_code == status
    assert message in result.stderr
