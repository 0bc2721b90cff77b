"""Files as people save them."""

import json

import pytest
import yaml

from harness import ApiError, ManifestError, NotSimulatedWarning

CLEAN = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: first
data:
  text: |
    crème
    brûlée
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: second
data:
  since: 2020-01-01T00:00:00Z
"""
DATA = {"first": {"text": "crème\nbrûlée\n"}, "second": {"since": "2020-01-01T00:00:00Z"}}
OBJECTS = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": DATA[name]} for name in DATA]
BARE = [{"metadata": obj["metadata"], "data": obj["data"]} for obj in OBJECTS]

VARIANTS = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "PowerShell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "joined files with marks": CLEAN.replace("---\n", "---\n\ufeff").encode("utf-8-sig"),
    "helm template": f"---\n# Source: a.yaml\n---\n\n---\n{CLEAN}---\n# nothing\n...\n".encode(),
    "List": yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": OBJECTS}).encode(),
    "typed list": json.dumps({"apiVersion": "v1", "kind": "ConfigMapList", "items": BARE}).encode(),
    "JSON in a row": "".join(json.dumps(obj, indent="\t") for obj in OBJECTS).encode(),
    "JSON array": json.dumps(OBJECTS).encode("utf-8-sig"),
    "JSON between dashes": "\n---\n".join(json.dumps(obj) for obj in OBJECTS).encode(),
    "anchors and merge keys": """
kind: List
items:
  - &base {apiVersion: v1, kind: ConfigMap, metadata: {name: first}, data: {text: "crème\\nbrûlée\\n"}}
  - {<<: *base, metadata: {name: second}, data: {since: 2020-01-01T00:00:00Z}}
""".encode(),
}


@pytest.mark.parametrize("verb", ["apply", "load"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_as_the_clean_file(cluster, tmp_path, variant, verb):
    file = tmp_path / "mes réglages (1).yaml"
    file.write_bytes(VARIANTS[variant])
    assert {obj.name: obj["data"] for obj in getattr(cluster, verb)(str(file))} == DATA


def test_a_folder_may_hold_other_files(cluster, tmp_path):
    first, second = CLEAN.split("---\n")
    files = {
        "a.yaml": first,
        "nested/B.YML": second,
        "README.md": "# {{ not: yaml",
        "values.yaml": "replicas: 3",
        "Chart.yaml": "apiVersion: v2\nname: web",
        "kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization",
        ".git/x.yaml": "\t",
        "._a.yaml": "\0\5",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    with pytest.warns(NotSimulatedWarning, match="kustomization.yaml is ignored"):
        assert {obj.name: obj["data"] for obj in cluster.apply(tmp_path)} == DATA


# What kubectl 1.34 makes of each.
SCALARS = {
    "y": True, "No": False, "on": True, "oN": "oN", "tRUE": "tRUE", "0644": 420, "0o644": 420, "08": 8, "0x1F": 31,
    "-0b11": -3, "1_000": 1000, "1e8": 100000000, "1.0": 1, ".5": 0.5, "1:30": "1:30", "2020-01-01": "2020-01-01",
    "=": "=", "1e400": "1e400", "1.2.3": "1.2.3", "'1'": "1", "!!str 5": "5", "!!binary aGk=": "hi",
}  # fmt: skip


def test_scalars_resolve_as_kubectl_resolves_them(cluster):
    fields = "".join(f"    - {text}\n" for text in SCALARS)
    head = "apiVersion: apps/v1\nkind: ControllerRevision\nmetadata: {name: a}\nrevision: 1\n"
    (stored,) = cluster.apply(f"{head}data:\n  on: 1\n  values:\n{fields}")
    assert [(type(value), value) for value in stored["data"]["values"]] == [
        (type(value), value) for value in SCALARS.values()
    ]
    assert stored["data"]["true"] == 1


HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))
CHAIN = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "  name: b\n", ':5: duplicate key "name", first on line 4'),
        (HEAD + HEAD, ':5: duplicate key "apiVersion".*"---" missing'),
        (HEAD + "data:\n\tk: v\n", ":6: indented with a tab"),
        (HEAD + "data:\n  k: {{ .Values.k }}\n", ":6: unrendered template {{ .Values.k }}"),
        (HEAD + "{{- if .Values.on }}\ndata: {}\n{{- end }}\n", ":5: unrendered template"),
        (HEAD + "dtaa: {}\n", ':5: .*unknown field "dtaa"; did you mean "data"'),
        (HEAD + "data: &self {k: *self}\n", ':5: no anchor "self"'),
        (HEAD + "data: {k: .inf}\n", ":5: .inf is not a number"),
        (HEAD + "data: {k: 'open\n", r":\d+: found unexpected end"),
        (HEAD + BOMB, r":\d+: aliases expand"),
        (HEAD + CHAIN, r":\d+: nested more than 100"),
        (HEAD + "data: " + "[" * 100_000, ":5: nested more than 100"),
        ('{"kind": "Pod",\n "a": ' + "[" * 5000 + "]" * 5000 + "}", ":2: nested more than 100"),
        ('{"kind": "Pod"}\n{"kind": "Pod",\n"kind": "Pod"}', ':3: duplicate key "kind"'),
        ('{"kind": "Pod",\n"metadata": {', ":2: not valid JSON"),
        ("just some words\n", ":1: expected a Kubernetes object"),
        ("apiVersion: v1\nmetadata: {}\n", ':1: an object has no "kind"'),
        (HEAD + "data: {k: \x07}\n", ":5: a control character"),
    ],
    ids=lambda value: value[:40] if value.startswith(":") else "",
)
def test_a_bad_file_is_refused_with_its_line_and_nothing_is_stored(cluster, tmp_path, text, message):
    (tmp_path / "a-good.yaml").write_text(CLEAN, encoding="utf-8")
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises((ManifestError, ApiError), match=f"bad.yaml{message}"):
        cluster.apply(tmp_path / "a-good.yaml", tmp_path / "bad.yaml")
    assert cluster.list("ConfigMap", fields="metadata.name=first") == []


def test_another_encoding_is_refused_and_not_guessed_at(cluster, tmp_path):
    (tmp_path / "latin.yaml").write_bytes(CLEAN.encode("latin-1"))
    with pytest.raises(ManifestError, match=r"latin.yaml:7: the byte 0xe8 .* save the file as UTF-8"):
        cluster.apply(tmp_path / "latin.yaml")


def test_a_missing_file_is_named(cluster):
    with pytest.raises(ManifestError, match=r"k8s/wbe\.yaml: No such file"):
        cluster.apply("k8s/wbe.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", r"a\.yaml: the file holds no object"),
        ("kind: Pod\nimage: web:{{ .Values.tag }}\n", r"a\.yaml:2: unrendered template \{\{ \.Values\.tag"),
        ("```yaml\nkind: Pod\n```\n", r"a\.yaml:1: a Markdown fence"),
        ("apiVersion:\xa0v1\nkind: Pod\n", r"a\.yaml:1: a no-break space"),
    ],
)
def test_what_a_failed_export_or_a_paste_leaves_is_named(cluster, tmp_path, text, message):
    (tmp_path / "a.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(ManifestError, match=message):
        cluster.apply(tmp_path / "a.yaml")


def test_a_template_that_is_not_helms_is_text(cluster):
    (stored,) = cluster.apply("kind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: Down is {{ $labels.instance }}\n")
    assert stored["data"] == {"a": "Down is {{ $labels.instance }}"}
