"""Reading soil manifests, interpolation and constraints."""

import json
import random

import pytest

from harness.agent import Allocation, SoilSyntaxError, interpolate, parse_pods, satisfies

SAMPLE = """
# A comment, and a block that is not a pod.
meta { rack = "r1" }
pod "web" {
  runtime = false  // Another.
  constraint { "${meta.rack}" = "r1" }
  constraint = { "${meta.index}" = 2 }
  provider "range" "port" { min = 3000, max = 3001 }
  resource "web.port" "http" { tags = ["a", 1.5, true] }
  unit "b.service" {
    source = <<-EOF
      [Service]
        ExecStart=/bin/web ${resource.web.http.value|80}
      EOF
    update = ""
  }
  /* And a third. */
  unit "a.service" { permanent = true }
  blob "/etc/${pod.name}.env" { source = "A=\\"1\\"\\n", permissions = 0600, leave = true }
}
"""
JSON_SAMPLE = json.dumps(
    [
        {
            "Namespace": "public",
            "Name": "web",
            "Runtime": False,
            "Constraint": {"${meta.Rack}": "r1"},
            "Units": [{"Name": "a.service", "Source": "  a\n  b", "Create": "start"}],
            "Blobs": [{"Name": "/etc/a", "Permissions": 384}],
            "Providers": [{"Kind": "range", "Name": "port", "Config": {"min": 1}}],
            "Resources": None,
        }
    ]
)


def pod(body):
    (manifest,) = parse_pods(f'pod "web" {{\n{body}\n}}')
    return manifest


def test_every_kind_of_block_is_read():
    (web,) = parse_pods(SAMPLE)

    assert (web.name, web.namespace, web.runtime, web.target) == ("web", "private", False, "multi-user.target")
    assert web.constraint == {"${meta.rack}": "r1", "${meta.index}": "2"}
    assert web.units == (
        ("a.service", "", "start", "restart", "stop", True),
        ("b.service", "[Service]\n  ExecStart=/bin/web ${resource.web.http.value|80}\n", "start", "", "stop", False),
    )
    assert web.blobs == (("/etc/${pod.name}.env", 'A="1"\n', 0o600, True),)
    assert web.providers == (("range", "port", {"min": 3000, "max": 3001}),)
    assert web.resources == (("web.port", "http", {"tags": ["a", 1.5, True]}),)


def test_the_json_form_is_not_dedented_and_has_no_default_commands():
    (web,) = parse_pods(JSON_SAMPLE)

    assert (web.namespace, web.runtime, web.constraint) == ("public", False, {"${meta.Rack}": "r1"})
    assert web.units == (("a.service", "  a\n  b", "start", "", "", False),)
    assert web.blobs[0].permissions == 0o600
    assert web.providers[0].config == {"min": 1}


@pytest.mark.parametrize("mode", ["0644", '"0644"', "420"])
def test_three_spellings_of_a_mode(mode):
    assert pod(f'blob "/a" {{ permissions = {mode} }}').blobs[0].permissions == 0o644


@pytest.mark.parametrize(("source", "dedented"), [("  a\n   b", "a\n b"), ("  a", "  a"), ("a\n  ", "a\n  ")])
def test_sources_of_several_lines_are_dedented(source, dedented):
    assert pod(f'unit "u" {{ source = {json.dumps(source)} }}').units[0].source == dedented


def test_a_plain_heredoc_keeps_the_indentation_of_its_marker():
    assert pod('unit "u" { source = <<E\na\n  E\n}').units[0].source == "a\n  "
    assert pod('unit "u" { source = <<-E\na\n  E\n}').units[0].source == "a\n"


def test_layout_and_block_order_do_not_change_the_pod_mark():
    one = pod('unit "a" {}\nunit "b" { create = "start" }')
    other = pod('unit "b" {} /* first */ unit "a" {}')

    assert Allocation.from_manifest(one, {}) == Allocation.from_manifest(other, {})
    assert Allocation.from_manifest(one, {}) != Allocation.from_manifest(one._replace(namespace="public"), {})


@pytest.mark.parametrize(
    ("body", "line", "problem"),
    [
        ('unit "u" {\n sorce = "" }', 3, 'unknown field; did you mean "source"?'),
        ('unit "u" {\n name = "other" }', 3, "name: unknown field"),
        ('unit "u" {\n create = "strat" }', 3, "unknown command 'strat'; did you mean \"start\"?"),
        ('unit "../../x" {}', 2, "without a folder"),
        ('blob "/etc/../x" {}', 2, "absolute path"),
        ('blob "x" {}', 2, "absolute path"),
        ('blob "/x" { permissions = "rw" }', 2, "file mode"),
        ('unit "web.service" {}\nunit "${pod.name}.service" {}', 3, "another unit has this name"),
        ('unit "pod-private-web.service" {}', 2, "the pod's own unit"),
        ("unit {}", 2, "takes one name, found 0"),
        ('runtime = "yes"', 2, "must be true or false"),
        ('provider "range" "p" {\n max = "many" }', 3, "whole number"),
        ('target = "open', 2, "the string is not closed"),
        ('target = "\\q"', 2, "invalid escape"),
        ("target = <<E\ntext", 2, "no closing E"),
        ("target = 089", 2, "invalid number"),
        ("/* open", 2, "the comment is not closed"),
        ('unit "u" {', 3, "expected a name or '}', found the end of the text"),
        ('}\npod "web" {', 3, "another pod has this name"),
    ],
)
def test_a_bad_manifest_is_an_error_with_its_line(body, line, problem):
    with pytest.raises(SoilSyntaxError) as raised:
        pod(body)

    assert raised.value.line == line
    assert str(raised.value).startswith(f"line {line}: ")
    assert problem in str(raised.value)


@pytest.mark.parametrize(
    "text",
    [
        "a = " + "[" * 100_000,
        "a {" * 100_000,
        "[" * 100_000,
        "a = " + "9" * 100_000,
        'a = "' + "\\" * 100_001,
        "a = <<E\n" + " \n" * 100_000,
        "/*" * 2 + "*" * 100_000,
        "[" + "9" * 100_000 + "]",
    ],
    ids=lambda text: text[:10],
)
def test_huge_and_deep_input_is_refused(text):
    with pytest.raises(SoilSyntaxError):
        parse_pods(text)


@pytest.mark.parametrize("sample", [SAMPLE, JSON_SAMPLE], ids=["hcl", "json"])
def test_mutated_manifests_parse_or_raise_the_parsers_own_error(sample):
    rng = random.Random(0)
    pieces = [*'{}[]=,:"\\\n#/*<-$0.e \0é', "<<E\n", "\nE\n", "null", "true", "1e999", "\\ud800", '"x"', "[]", "{}"]
    parsed = 0
    for _ in range(1000):
        text = sample
        for _ in range(rng.randint(1, 3)):
            at, other = rng.randrange(len(text)), rng.randrange(len(text))
            insert = rng.choice([rng.choice(pieces), "", text[other : other + 20]])
            text = text[:at] + insert + text[at + rng.choice([0, 1, 5]) :]
        try:
            manifests = parse_pods(text)
        except SoilSyntaxError:
            continue
        parsed += 1
        assert all(Allocation.from_manifest(manifest, {}).pod_unit.source for manifest in manifests)
    assert 10 < parsed < 990


@pytest.mark.parametrize(
    ("text", "result"),
    [("${a}", "${b}"), ("${empty|x}", ""), ("${none|x|y}", "x|y"), ("${none|}", ""), ("${none}", "${none}")],
)
def test_interpolation_is_one_pass(text, result):
    assert interpolate(text, {"a": "${b}", "b": "1", "empty": ""}) == result


@pytest.mark.parametrize(
    ("left", "right", "holds"),
    [
        ("2", "< 11", True),
        ("1.0", ">= 1", True),
        ("a, b", "~ b ,a,c", True),
        ("${meta.none}", "!= true", True),
        ("${meta.none}", "< 5", True),
        ("2x", "< 11", False),
        ("1.0", "= 1", False),
        ("a", "== a", False),
        ("a,b", "!~ b,c", False),
        ("", "~ a", False),
        ("a,b", "~ a,a", False),
        ("a", "~ a,a", True),
        ("NaN", "> 5", True),
    ],
)
def test_constraints(left, right, holds):
    assert satisfies({left: right}, {}) is holds
