"""`format.dns1123Label().validate(text)` and its like. A value is the format's name."""

from __future__ import annotations

from functools import partial

from harness.api.cel.errors import EvaluationError
from harness.api.cel.functions.registry import function
from harness.api.cel.functions.urls import parse_url
from harness.api.validation import names
from harness.api.validation.formats import FORMATS

FORMAT = "kubernetes.NamedFormat"


def _prefix(faults: names.Faults) -> names.Faults:
    return lambda text: faults(names.as_prefix(text))


def _schema_format(name: str, fault: str) -> names.Faults:
    return lambda text: [] if FORMATS[name](text) else [fault]


def _uri_faults(text: str) -> list[str]:
    try:
        parse_url(text)
    except EvaluationError as error:
        return [str(error).partition(": ")[2]]
    return []


_FAULTS: dict[str, names.Faults] = {
    "dns1123Label": names.label_faults,
    "dns1123Subdomain": names.subdomain_faults,
    "dns1035Label": names.letter_label_faults,
    "dns1123LabelPrefix": _prefix(names.label_faults),
    "dns1123SubdomainPrefix": _prefix(names.subdomain_faults),
    "dns1035LabelPrefix": _prefix(names.letter_label_faults),
    "qualifiedName": names.qualified_name_faults,
    "labelValue": names.label_value_faults,
    "uri": _uri_faults,
    "uuid": _schema_format("uuid", "does not match the UUID format"),
    "byte": _schema_format("byte", "invalid base64"),
    "date": _schema_format("date", "invalid date"),
    "datetime": _schema_format("datetime", "invalid datetime"),
}

for _name in _FAULTS:
    function(f"format.{_name}()", FORMAT)(partial(str, _name))


@function("format.named(string)", f"optional_type<{FORMAT}>", then="optional.ofNonZeroValue")
def _named(name: str) -> dict[str, str] | None:
    return {FORMAT: name} if name in _FAULTS else None


@function("validate(string)", "optional_type<list<string>>", on=FORMAT, then="optional.ofNonZeroValue")
def _validate(name: str, text: str) -> list[str]:
    return list(_FAULTS[name](text))
