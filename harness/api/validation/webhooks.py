"""The rules of webhook configurations and admission policies. Their CEL expressions are not compiled."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from harness.api.validation.causes import Cause, Causes, forbidden, invalid, missing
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


_filled = required().check
_rule = struct(
    operations=required(each(one_of("*", "CONNECT", "CREATE", "DELETE", "UPDATE")), _star_stands_alone("operations")),
    apiGroups=required(_star_stands_alone("API groups")),
    apiVersions=required(each(_filled), _star_stands_alone("API versions")),
    resources=required(each(_filled)),
    scope=one_of("*", "Cluster", "Namespaced"),
)
_failure_policy = one_of("Fail", "Ignore")
_matching = struct(matchPolicy=one_of("Equivalent", "Exact"), namespaceSelector=selector, objectSelector=selector)
_conditions = each(struct(expression=required(), name=required(qualified_name)), unique("name"), at_most_items(64))
_webhook = struct(
    _matching,
    name=required(
        dns_subdomain,
        holds(lambda name: name.count(".") >= 2, "should be a domain with at least three segments separated by dots"),
    ),
    rules=each(_rule),
    failurePolicy=_failure_policy,
    sideEffects=required(
        one_of("None", "NoneOnDryRun"), detail="must specify one of None, NoneOnDryRun", empty_is_absent=False
    ),
    timeoutSeconds=between(1, 30, "the timeout value must be between 1 and 30 seconds"),
    reinvocationPolicy=one_of("IfNeeded", "Never"),
    clientConfig=client_config,
    admissionReviewVersions=required(review_versions, detail="must specify one of v1, v1beta1"),
    matchConditions=_conditions,
)
WEBHOOKS = Rules(struct(webhooks=each(_webhook, unique("name"))), allows_bare_finalizers=True)

_resources = struct(_matching, resourceRules=each(_rule), excludeResourceRules=each(_rule))


def _checks_something(spec: Json) -> Causes:
    keys = ("validations", "auditAnnotations")
    return (
        []
        if spec.keys() & keys
        else [missing(key, "validations or auditAnnotations must contain at least one item") for key in keys]
    )


def _one_parameter_source(reference: Json) -> Iterator[Cause]:
    if "name" not in reference and "selector" not in reference:
        yield missing("", "one of name or selector must be specified")
    elif "name" in reference and "selector" in reference:
        yield from (forbidden(key, "name and selector are mutually exclusive") for key in ("name", "selector"))


_expression = required(detail="expression is not specified")
ADMISSION_POLICY = Rules(
    struct(
        spec=struct(
            _checks_something,
            failurePolicy=_failure_policy,
            paramKind=struct(apiVersion=required(), kind=required()),
            matchConstraints=required(struct(_resources, resourceRules=required())),
            matchConditions=_conditions,
            validations=each(
                struct(expression=_expression, reason=one_of("Forbidden", "Invalid", "RequestEntityTooLarge"))
            ),
            variables=each(struct(name=required(), expression=_expression)),
            auditAnnotations=each(struct(valueExpression=required(detail="valueExpression is not specified"))),
        )
    ),
    allows_bare_finalizers=True,
)
ADMISSION_POLICY_BINDING = Rules(
    struct(
        spec=struct(
            policyName=required(dns_subdomain),
            matchResources=_resources,
            paramRef=struct(
                _one_parameter_source, selector=selector, parameterNotFoundAction=required(one_of("Deny", "Allow"))
            ),
            validationActions=required(
                each(one_of("Audit", "Deny", "Warn"), unique()),
                holds(lambda actions: not {"Deny", "Warn"} <= {*actions}, "must not contain both Deny and Warn"),
                detail="at least one validation action is required",
            ),
        )
    ),
    allows_bare_finalizers=True,
)
