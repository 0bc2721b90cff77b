import pytest

from harness import ApiError
from tests.kinds.manifests import definition, widget


def test_a_status_starts_as_its_default(server):
    server.apply(
        definition(
            status={"type": "object", "default": {}, "properties": {"phase": {"type": "string", "default": "New"}}}
        )
    )
    assert server.apply(widget(status={"phase": "Done"}))[0]["status"] == {"phase": "New"}


def test_zeros_are_kept_and_nulls_only_where_nullable(server):
    properties = {"size": {"type": "integer"}, "note": {"type": "string", "nullable": True}, "name": {"type": "string"}}
    server.apply(definition(spec={"type": "object", "properties": properties}))
    assert server.apply(widget(spec={"size": 0, "note": None, "name": None}))[0]["spec"] == {"size": 0, "note": None}


def test_a_stricter_schema_blames_an_update_only_for_what_it_changes(server):
    def with_sizes(**rules):
        return definition(spec={"type": "object", "properties": {key: {"type": "integer", **rules} for key in "ab"}})

    server.apply(with_sizes(), widget(spec={"a": 100, "b": 1}))
    server.apply(with_sizes(maximum=10))
    assert server.patch("Widget", "a", {"spec": {"b": 2}})["spec"] == {"a": 100, "b": 2}
    with pytest.raises(ApiError, match=r"spec\.a in body should be less than or equal to 10"):
        server.patch("Widget", "a", {"spec": {"a": 99}})


@pytest.mark.parametrize(
    ("rules", "good", "bad"),
    [
        ({"pattern": "^a+$"}, "aa", "aa\n"),
        ({"pattern": r"^[[:alpha:]]\d\z"}, "a1", "a\N{ARABIC-INDIC DIGIT ONE}"),
        ({"pattern": r"^[\p{L}$]+$"}, "é$", "a1"),
        ({"pattern": "^(?i)(?<word>on|off)$"}, "ON", "maybe"),
        ({"pattern": r"^\p{Lu}\p{Greek}$"}, "Éλ", "éλ"),
        ({"pattern": r"^\Q1+1\E$"}, "1+1", "11"),
        ({"pattern": "^([a-z0-9]+-?)+$"}, "a-b", "a" * 200 + "_"),  # An engine that backtracks would never end.
        ({"format": "date-time"}, "2030-01-01T00:00:00+02:00", "2030-13-01T00:00:00Z"),
        ({"format": "uuid"}, "11111111-2222-3333-4444-555555555555", "1111"),
        ({"format": "duration"}, "1h30m", "soon"),
        ({"format": "hostname"}, "web.example.com", "not a host"),
        ({"format": "byte"}, "AAE=", "!"),
    ],
)
def test_patterns_and_formats_mean_what_they_do_in_kubernetes(server, rules, good, bad):
    server.apply(definition(text={"type": "string", **rules}), widget("good", text=good))
    with pytest.raises(ApiError, match="text in body"):
        server.apply(widget("bad", text=bad))


@pytest.mark.parametrize(
    ("pattern", "problem"),
    [
        ("(a", "missing closing ): `(a`"),
        ("[a", "missing closing ]: `[a`"),
        ("a(?=b)", "invalid or unsupported Perl syntax: `(?=`"),
        (r"(a)\1", r"invalid escape sequence: `\1`"),
        ("*a", "missing argument to repetition operator: `*`"),
        ("a**", "invalid nested repetition operator: `**`"),
        ("a{1001}", "invalid repeat count: `{1001}`"),
    ],
)
def test_a_pattern_that_go_cannot_read_is_refused_in_its_words(server, pattern, problem):
    with pytest.raises(ApiError) as refusal:
        server.apply(definition(text={"type": "string", "pattern": pattern}))
    assert f"error parsing regexp: {problem}" in refusal.value.message


def test_a_set_refuses_equal_objects_whatever_the_order_of_their_keys(server):
    point = {"type": "object", "x-kubernetes-map-type": "atomic", "additionalProperties": {"type": "integer"}}
    server.apply(definition(points={"type": "array", "x-kubernetes-list-type": "set", "items": point}))
    server.apply(widget("good", points=[{"x": 1, "y": 2}, {"y": 1, "x": 2}]))
    with pytest.raises(ApiError, match=r"points\[1\]: Duplicate value"):
        server.apply(widget("bad", points=[{"x": 1, "y": 2}, {"y": 2, "x": 1}]))
