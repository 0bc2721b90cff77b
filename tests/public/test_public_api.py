"""The public names and signatures are a promise: lines may be added, and none may go or change."""

import hashlib

import pytest

from tests.public.promises import ADDED, RELEASED, line_for, read_lines, unlisted, why_broken


def test_the_released_list_is_never_rewritten():
    assert hashlib.sha256(RELEASED.read_text().encode()).hexdigest() == (
        "fba778b2bc87c2a85dd301f65322d4e59a0de7bbe43390a240133881a81b67ff"
    )


@pytest.mark.parametrize("path", [RELEASED, *ADDED], ids=lambda path: path.name)
def test_every_line_still_holds(path):
    assert {line: reason for line in read_lines(path) if (reason := why_broken(line))} == {}


def test_nothing_is_exported_without_a_line():
    missing = unlisted(read_lines(RELEASED, *ADDED))
    assert not missing, "Make these private, or add them to a file in tests/public:\n" + "\n".join(missing)


def example(first, second=2, *, third=()):
    """Stands for a function as it is now."""


@pytest.mark.parametrize(
    ("promised", "reason"),
    [
        ("(first, second=2, *, third=...)", None),
        ("(first, second)", None),
        ("(first, second=2, *, fourth=None)", "fourth is gone"),
        ("(first, second=2, **options)", "options is gone"),
        ("(first, second=3)", "the default of second is now 2"),
        ("(first=1, second=2)", "first is now required"),
        ("(second, first)", "the order is now first, second"),
        ("(first, second=2, third=...)", "third is now keyword-only"),
        ("(first)", "the new second is not keyword-only"),
        ("", "it is now a function"),
    ],
)
def test_a_changed_signature_is_noticed(promised, reason):
    assert why_broken(f"{__name__}:example{promised}") == reason


@pytest.mark.parametrize(
    "line",
    [
        "harness.Klaster",
        "harness.gone.Cluster",
        "harness.Cluster.gone()",
        "harness.ApiError.gone",
        "Api.gone()",
        "fixture gone",
        "marker gone",
        "pytest --kube-gone",
        "kube-harness run --gone",
    ],
)
def test_a_name_that_is_gone_is_noticed(line):
    assert why_broken(line) == "it is gone"


def test_what_has_no_line_is_noticed():
    name = f"{__name__}:example"
    missing = unlisted(["package harness.report", f"{name}(first, second=2)"])
    assert {"fixture cluster", line_for("harness.report.read_actions")} <= set(missing)
    assert f"{name}(first, second=2, *, third=...)" in missing
