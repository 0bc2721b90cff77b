"""Rules in a definition, where recorded answers can't speak: the test's own hands, limits and bad input."""

import re
import subprocess
import sys

import pytest

from harness import ApiError, ApiWarning, NotSimulatedWarning
from tests.cel.helpers import definition, thing

INTEGER = {"type": "integer"}
TEXT = {"type": "string", "maxLength": 1000}
RANGE = {"type": "object", "properties": {"min": INTEGER, "max": INTEGER}}


def test_an_unchanged_value_that_breaks_a_new_rule_only_warns(cluster):
    cluster.apply(definition(INTEGER, "true"), thing(7))
    cluster.apply(definition(INTEGER, "self < 5"))

    with pytest.warns(ApiWarning, match="spec: .* failed rule: self < 5"):
        cluster.patch("Thing", "one", {"metadata": {"labels": {"a": "b"}}})
    with pytest.raises(ApiError, match="failed rule: self < 5"):
        cluster.patch("Thing", "one", {"spec": 8})


def test_a_transition_rule_runs_also_when_only_the_metadata_changes(cluster):
    cluster.apply(definition(INTEGER, "self > oldSelf"), thing(1))

    with pytest.raises(ApiError, match="failed rule: self > oldSelf"):
        cluster.patch("Thing", "one", {"metadata": {"labels": {"a": "b"}}})


def test_rules_judge_writes_to_the_status(cluster):
    defined = definition(INTEGER, "true", subresources={"status": {}})
    schema = defined["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    schema["x-kubernetes-validations"] = [{"rule": "!self.?status.ready.orValue(false) || self.spec > 0"}]
    cluster.apply(defined, thing(0))

    with pytest.raises(ApiError, match="failed rule"):
        cluster.patch("Thing", "one", {"status": {"ready": True}})


def test_a_fork_keeps_the_rules(cluster):
    cluster.apply(definition(INTEGER, "self < 5"))

    with cluster.fork() as fork, pytest.raises(ApiError, match="failed rule"):
        fork.apply(thing(7))


def test_a_misspelt_field_is_named_with_its_place(cluster):
    with pytest.raises(ApiError, match=r"(?s)validations\[0\].rule: .*1:5: undefined field 'mni'\n \| self.mni < 5"):
        cluster.apply(definition(RANGE, "self.mni < 5"))


def test_a_missing_field_is_reported_in_the_words_of_kubernetes(cluster):
    cluster.apply(definition(RANGE, "self.min < self.max"))

    with pytest.raises(ApiError, match=r"no such key: max evaluating rule: self\.min < self\.max"):
        cluster.apply(thing({"min": 1}))


def test_optional_sets_are_equal_in_any_order(cluster):
    tags = {"type": "array", "x-kubernetes-list-type": "set", "items": TEXT}
    cluster.apply(definition(tags, "true"), thing(["a", "b", "c"]))
    cluster.apply(definition(tags, {"rule": "oldSelf == optional.of(self)", "optionalOldSelf": True}))

    cluster.patch("Thing", "one", {"spec": ["c", "b", "a"]})
    with pytest.raises(ApiError, match="failed rule"):
        cluster.patch("Thing", "one", {"spec": ["a"]})


def test_a_rule_that_may_cost_too_much_is_refused_with_advice(cluster):
    names = {"type": "array", "items": {"type": "string"}}
    with pytest.raises(ApiError, match=r"estimated rule cost exceeds budget by factor of more than 100x .* maxItems"):
        cluster.apply(definition(names, "self.all(name, name.matches('^[a-z]+$'))"))


def test_times_are_read_while_the_clock_is_frozen(cluster):
    times = {"type": "array", "maxItems": 4, "items": {"type": "string", "format": "date-time"}}
    cluster.apply(definition(times, "self.min() > timestamp('2030-01-01T00:00:00Z')"))

    with cluster.freeze_time():
        cluster.apply(thing(["2031-01-01T00:00:00Z"]))
        with pytest.raises(ApiError, match="failed rule"):
            cluster.apply(thing(["2031-01-01T00:00:00Z", "2030-01-01T01:00:00+02:00"]))


@pytest.mark.parametrize(
    ("field", "rule", "value", "reason"),
    [
        (
            {"type": "array", "maxItems": 200, "items": INTEGER},
            "!self.all(a, self.all(b, true))",
            list(range(101)),
            "10,000 iterations",
        ),
        (INTEGER, "(" * 40 + "false" + ")" * 40, 1, "nested too deeply"),
        (TEXT, "size(self) == 1", "a\0b", "NUL"),
        (TEXT, "[{1: dyn(optional.of(self))}].indexOf({}) == 0", "a", "optional values"),
    ],
    ids=["iterations", "depth", "nul", "optional"],
)
def test_a_rule_that_cannot_be_evaluated_warns_with_its_text(cluster, field, rule, value, reason):
    cluster.apply(definition(field, rule))

    with pytest.warns(NotSimulatedWarning, match=reason) as caught:
        cluster.apply(thing(value))

    assert f'Thing "one" was not checked against the CEL expression `{rule}`' in str(caught[0].message)
    assert cluster.get("Thing", "one")["spec"] == value


def test_half_a_surrogate_pair_counts_as_one_character(cluster):
    cluster.apply(definition(TEXT, "size(self) != 2"))

    with pytest.raises(ApiError, match="failed rule"):
        cluster.apply(thing("a\ud800"))


def test_a_cluster_without_expressions_does_not_load_cel():
    code = """if True:
        import sys
        from harness import Cluster, make
        with Cluster() as cluster:
            cluster.apply(make.nodes(1), make.deployment("web"))
            cluster.settle()
        print([name for name in sys.modules if name.startswith(("cel_expr", "harness.api.cel", "google.protobuf"))])
    """
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_without_the_library_a_rule_warns_with_its_text():
    program = f"""
import sys
sys.modules["cel_expr_python"] = None
from harness import Cluster
with Cluster() as cluster:
    cluster.apply({definition(INTEGER, "self < 5")}, {thing(7)})
    print(cluster.get("Thing", "one")["spec"])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout == "7\n"
    assert re.search("NotSimulatedWarning: .*self < 5.*cel-expr-python is not installed", done.stderr)
