"""The rules of webhook configurations, and the parts of them that admission policies share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

from harness.api.validation.causes import Cause, Causes, invalid, missing
from harness.api.validation.checks import (
    Check,
    at_most_items,
    between,
    each,
    holds,
    one_of,
    repeats,
    required,
    struct,
    unique,
)
from harness.api.validation.metadata import Rules, selector
from harness.api.validation.names import dns_subdomain, letter_label, qualified_name
from harness.model.frozen import Json

_URL_FORM = "; desired format: https://host[/path]"


def _url(text: str) -> Iterator[Cause]:
    try:
        url = urlsplit(text)
    except ValueError as error:
        yield missing("", f"url must be a valid URL: {error}{_URL_FORM}")
        return
    if url.scheme != "https":
        yield invalid("", url.scheme, f"'https' is the only allowed URL scheme{_URL_FORM}")
    if not url.netloc:
        yield invalid("", "", f"host must be specified{_URL_FORM}")
    for part, noun in (
        (url.username, "user information is"),
        (url.fragment, "fragments are"),
        (url.query, "query parameters are"),
    ):
        if part:
            yield invalid("", part, f"{noun} not permitted in the URL")


def _service_path(path: str) -> Iterator[Cause]:
    if path in ("", "/"):
        return
    if not path.startswith("/"):
        yield invalid("", path, "must start with a '/'")
    for index, segment in enumerate(path[1:].removesuffix("/").split("/")):
        if not segment:
            yield invalid("", path, f"segment[{index}] may not be empty")
        elif faults := dns_subdomain(segment):
            yield from (invalid("", path, f"segment[{index}]: {fault.message.split(': ', 2)[2]}") for fault in faults)


_destination = struct(
    url=_url,
    service=struct(
        name=required(),
        namespace=required(),
        port=between(1, 65535, "port is not valid: must be between 1 and 65535, inclusive"),
        path=_service_path,
    ),
)


def client_config(config: Json) -> Causes:
    if ("url" in config) == ("service" in config):
        return [missing("", "exactly one of url or service is required")]
    return _destination(config)


def review_versions(versions: list[str]) -> Iterator[Cause]:
    yield from each(letter_label)(versions)
    yield from (invalid(f"[{index}]", name, "duplicate version") for index, name in repeats(versions))
    if "v1" not in versions and "v1beta1" not in versions:
        yield invalid("", versions, "must include at least one of v1, v1beta1")


def _star_stands_alone(noun: str) -> Check:
    return holds(lambda names: "*" not in names or len(names) == 1, f"if '*' is present, must not specify other {noun}")


def _wildcards_do_not_overlap(resources: list[str]) -> Iterator[Cause]:
    for index, entry in enumerate(resources):
        resource, slash, subresource = entry.partition("/")
        for wildcard in (f"{resource}/*", f"*/{subresource}"):
            if slash and wildcard in resources[:index]:
                yield invalid(f"[{index}]", entry, f"if '{wildcard}' is present, must not specify {entry}")
    if "*/*" in resources and len(resources) > 1:
        yield invalid("", resources, "if '*/*' is present, must not specify other resources")
    # As on the real server, only the last entry without a subresource counts.
    whole = [entry for entry in resources if entry and "/" not in entry]
    if "*" in resources and whole[-1] != "*":
        yield invalid("", resources, "if '*' is present, must not specify other resources without subresources")


def expression_faults(text: str, compile_text: Callable[[str], object]) -> Causes:
    """What can't be compiled here, though a real server may take it, warns when it is due."""
    from harness.api import cel

    try:
        compile_text(text)
    except cel.CompileError as error:
        return [invalid("", text.strip(), str(error))]
    except cel.CannotEvaluate:
        pass
    return []


def match_conditions(*, has_params: bool) -> Check:
    def compiles(text: str) -> Causes:
        from harness.api import cel

        return [missing("")] if text.isspace() else expression_faults(text, cel.AdmissionScope(has_params).condition)

    return each(struct(expression=required(compiles), name=required(qualified_name)), unique("name"), at_most_items(64))


_filled = required().check
resource_rule = struct(
    operations=required(each(one_of("*", "CONNECT", "CREATE", "DELETE", "UPDATE")), _star_stands_alone("operations")),
    apiGroups=required(_star_stands_alone("API groups")),
    apiVersions=required(each(_filled), _star_stands_alone("API versions")),
    resources=required(each(_filled), _wildcards_do_not_overlap),
    scope=one_of("*", "Cluster", "Namespaced"),
)
failure_policy = one_of("Fail", "Ignore")
matching = struct(matchPolicy=one_of("Equivalent", "Exact"), namespaceSelector=selector, objectSelector=selector)
_webhook = struct(
    matching,
    name=required(
        dns_subdomain,
        holds(lambda name: name.count(".") >= 2, "should be a domain with at least three segments separated by dots"),
    ),
    rules=each(resource_rule),
    failurePolicy=failure_policy,
    sideEffects=required(
        one_of("None", "NoneOnDryRun"), detail="must specify one of None, NoneOnDryRun", empty_is_absent=False
    ),
    timeoutSeconds=between(1, 30, "the timeout value must be between 1 and 30 seconds"),
    reinvocationPolicy=one_of("IfNeeded", "Never"),
    clientConfig=client_config,
    admissionReviewVersions=required(review_versions, detail="must specify one of v1, v1beta1"),
    matchConditions=match_conditions(has_params=False),
)
WEBHOOKS = Rules(struct(webhooks=each(_webhook, unique("name"))), allows_bare_finalizers=True)
