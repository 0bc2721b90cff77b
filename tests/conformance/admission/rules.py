"""CEL rules in a definition: the rows of `cases/cel_rules.yaml`, and the lines of `cases/cel_expressions.txt`."""

from tests.conformance.admission.requests import obj, request

_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_RULES = "x-kubernetes-validations"


def _definition(group, field, rules, is_root=False):
    spec = {"type": "object", "properties": {"field": field if is_root else {**field, _RULES: rules}}}
    schema = {"type": "object", "properties": {"spec": spec}, **({_RULES: rules} if is_root else {})}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": "Thing", "plural": "things"}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
    return obj("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"things.{group}", spec=spec)


def _without_rules(value):
    if isinstance(value, dict):
        return {key: _without_rules(item) for key, item in value.items() if key != _RULES}
    return [_without_rules(item) for item in value] if isinstance(value, list) else value


def written_rule(name, row):
    group = f"{name}.example.test"
    rules = [{"rule": row["rule"]}] if isinstance(row["rule"], str) else row["rule"]
    definition = _definition(group, row["schema"], rules if isinstance(rules, list) else [rules], "root" in row)
    if "values" not in row:
        return {"setup": [], "probes": [request("POST", f"{_DEFINITIONS}?dryRun=All", definition)]}
    path = f"/apis/{group}/v1/namespaces/default/things"

    def create(own_name, value, query=""):
        return request("POST", path + query, obj(f"{group}/v1", "Thing", own_name, spec={"field": value}))

    def replace(target, pointer, value):
        return request("PATCH", target, [{"op": "replace", "path": pointer, "value": value}])

    setup = [request("POST", _DEFINITIONS, definition)]
    probes = [create("new", value, "?dryRun=All") for value in row["values"]]
    if "stored" in row:
        tighten = replace(f"{_DEFINITIONS}/things.{group}", "/spec/versions", definition["spec"]["versions"])
        setup = [request("POST", _DEFINITIONS, _without_rules(definition)), create("old", row["stored"]), tighten]
    if "old" in row:
        probes.append(create("old", row["old"]))
    if "old" in row or "stored" in row:
        probes += [replace(f"{path}/old?dryRun=All", "/spec/field", value) for value in row["values"]]
    return {"setup": setup, "probes": probes}


def expression_outcome(ask, expression):
    """`refused`, `error`, `false` or `true`. A definition's default is checked at once, so no object is needed."""

    def define(field):
        rules = [{"rule": expression, "reason": "FieldValueForbidden"}]
        return ask(request("POST", f"{_DEFINITIONS}?dryRun=All", _definition("example.test", field, rules)))

    causes = define({"type": "integer", "default": 1}).get("causes")
    if not causes:
        return "true"
    if causes[0][0].endswith(".default") and causes[0][1] == "FieldValueForbidden":
        return "false"
    return "error" if define({"type": "integer"})["code"] == 201 else "refused"
