"""Definitions and policies with little more than an expression in them."""

ADMISSION = "admissionregistration.k8s.io/v1"


def definition(field, *rules, **version):
    """A Thing whose `spec` has the schema `field`, and these rules."""
    validations = [rule if isinstance(rule, dict) else {"rule": rule} for rule in rules]
    status = {"type": "object", "properties": {"ready": {"type": "boolean"}}}
    schema = {
        "type": "object",
        "properties": {"spec": {**field, "x-kubernetes-validations": validations}, "status": status},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "things.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"kind": "Thing", "plural": "things"},
            "versions": [
                {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}, **version}
            ],
        },
    }


def thing(spec, name="one"):
    return {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": name}, "spec": spec}


def policy(expression, resource="configmaps", operation="CREATE", action="Deny", **spec):
    """A policy named `guard`, and its binding."""
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": [operation], "resources": [resource]}
    spec = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": expression}], **spec}
    binding = {"policyName": "guard", "validationActions": [action]}
    return [
        {"apiVersion": ADMISSION, "kind": kind, "metadata": {"name": "guard"}, "spec": content}
        for kind, content in (("ValidatingAdmissionPolicy", spec), ("ValidatingAdmissionPolicyBinding", binding))
    ]


def config_map(name="settings", **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}
