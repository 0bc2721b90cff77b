"""`url()`, `isURL()` and the parts of a URL. A value is its text, with the scheme in lower case."""

from __future__ import annotations

import re
from urllib.parse import SplitResult, quote, unquote, unquote_plus, unquote_to_bytes, urlsplit

from harness.api.cel.errors import EvaluationError
from harness.api.cel.functions.registry import function, succeeds
from harness.api.validation.names import parse_ip

URL = "kubernetes.URL"
_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:")
_BAD_ESCAPE = re.compile(r"%(?![0-9a-fA-F]{2})")
_AUTHORITY = re.compile(
    r"""([-A-Za-z0-9._:~!$&'()*+,;=%@]*@)?
    (\[[^]]*\] | ([-A-Za-z0-9._:~!$&'()*+,;=<>"\x80-\U0010ffff] | %25 | %[89a-fA-F][0-9a-fA-F])*?)
    (?P<port>:[0-9]*)?""",
    re.VERBOSE,
)
_PROPER_PATH = re.compile(r"[-A-Za-z0-9._~!$&'()*+,;=:@\[\]%/]*")


def _fault(text: str) -> str:
    """Why a text is neither an absolute URL nor an absolute path. As in a request, `#` is nothing special."""
    if re.search(r"[\x00-\x1f\x7f]", text):
        return "invalid control character in URL"
    scheme = _SCHEME.match(text)
    rest = text[scheme.end() if scheme else 0 :].partition("?")[0]
    if not rest.startswith("/"):
        return "" if scheme or text == "*" else "invalid URI for request"
    if scheme and rest.startswith("//"):
        authority = rest[2:].partition("/")[0]
        found = _AUTHORITY.fullmatch(authority)
        host = authority.rpartition("@")[2]
        if found is None or (":" in host and not host.endswith("]") and found["port"] is None):
            return "invalid host or port"
        if host.startswith("[") and not _is_ipv6(host[1:].partition("]")[0]):
            return "invalid IP-literal"
    return "invalid URL escape" if _BAD_ESCAPE.search(rest) else ""


def _is_ipv6(text: str) -> bool:
    return ":" in text and parse_ip(text.partition("%25")[0]) is not None


@function("url(string)", URL)
def parse_url(text: str) -> str:
    if fault := _fault(text):
        raise EvaluationError(f'URL parse error during conversion from string: parse "{text}": {fault}')
    scheme = _SCHEME.match(text)
    return scheme[0].lower() + text[scheme.end() :] if scheme else text


function("isURL(string)", "bool")(succeeds(parse_url))


def _parts(url: str) -> SplitResult:
    try:
        return urlsplit(url)
    except ValueError as error:
        raise EvaluationError(f"URL parse error during conversion from string: {error}") from None


@function("getScheme()", "string", on=URL)
def _scheme(url: str) -> str:
    return _parts(url).scheme


@function("getHost()", "string", on=URL)
def _host(url: str) -> str:
    return unquote(_parts(url).netloc.rpartition("@")[2])


@function("getHostname()", "string", on=URL)
def _hostname(url: str) -> str:
    return re.sub(":[0-9]*$", "", _host(url)).removeprefix("[").removesuffix("]")


@function("getPort()", "string", on=URL)
def _port(url: str) -> str:
    found = re.search(":([0-9]*)$", _host(url))
    return found[1] if found else ""


@function("getEscapedPath()", "string", on=URL)
def _escaped_path(url: str) -> str:
    parts = _parts(url)
    if parts.scheme and not parts.path.startswith("/"):
        return ""
    return parts.path if _PROPER_PATH.fullmatch(parts.path) else quote(unquote_to_bytes(parts.path), safe="$&+,/:;=@")


@function("getQuery()", "map<string,list<string>>", on=URL)
def _query(url: str) -> dict[str, list[str]]:
    """Malformed pairs are left out."""
    values: dict[str, list[str]] = {}
    for pair in _parts(url).query.split("&"):
        if pair and ";" not in pair and not _BAD_ESCAPE.search(pair):
            key, _, value = pair.partition("=")
            values.setdefault(unquote_plus(key), []).append(unquote_plus(value))
    return values
