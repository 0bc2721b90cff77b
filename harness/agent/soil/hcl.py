"""A reader for HCL 1, the syntax of soil's manifests. It returns items with their lines, and gives them no meaning."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from harness.core.errors import ManifestError

MAX_DEPTH = 32
_MAX_DIGITS = 64
_TOKEN = r"""(?x)
    (?P<blank>   \s+ | (?:\#|//)[^\n]* | /\*(?s:.*?)\*/ )
  | (?P<string>  "(?:[^"\\\n]|\\.)*+" )
  | (?P<heredoc> <<(?P<indented>-?)(?P<marker>[A-Za-z0-9_]+)\r?\n )
  | (?P<number>  -?(?:0[xX][0-9a-fA-F]+|[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?) )
  | (?P<word>    [^\W\d][\w.-]* )
  | (?P<sign>    [{}\[\]=,] )
"""


class SoilSyntaxError(ManifestError):
    """A soil manifest is invalid. `line` counts from 1, and is `None` for the JSON form once it has been decoded."""

    def __init__(self, problem: str, line: int | None = None) -> None:
        super().__init__(problem if line is None else f"line {line}: {problem}")
        self.problem = problem
        self.line = line


class Number(NamedTuple):
    """A number, with the text that it was written as."""

    value: int | float
    text: str


class Block(NamedTuple):
    """The items between two braces, or of a whole document."""

    items: list[Item]


Value: TypeAlias = "str | bool | Number | Block | list[Value]"


class Item(NamedTuple):
    """`key = value`, or `key "label" ... { block }`."""

    key: str
    labels: tuple[str, ...]
    value: Value
    line: int


class _Token(NamedTuple):
    kind: str  # "string", "heredoc", "number", "word", "end", or the sign itself
    text: str
    line: int

    def __str__(self) -> str:
        return "the end of the text" if self.kind == "end" else repr(self.text[:40])


def read(text: str) -> Block:
    """The top-level items of a document."""
    return _Reader(text).block(closer="end", depth=0)


def _tokenize(text: str) -> Iterator[_Token]:
    pattern = re.compile(_TOKEN)
    position = 0
    line = 1
    while position < len(text):
        match = pattern.match(text, position)
        if match is None:
            raise SoilSyntaxError(_describe_stray(text[position : position + 2]), line)
        kind = match.lastgroup
        end = match.end()
        if kind == "heredoc":
            body, end = _read_heredoc(text, match, line)
            yield _Token(kind, body, line)
        elif kind == "string":
            yield _Token(kind, _unescape(match[0], line), line)
        elif kind in ("number", "word"):
            yield _Token(kind, match[0], line)
        elif kind == "sign":
            yield _Token(match[0], match[0], line)
        line += text.count("\n", position, end)
        position = end
    while True:
        yield _Token("end", "", line)


def _describe_stray(start: str) -> str:
    if start[0] == '"':
        return "the string is not closed on its line"
    if start == "/*":
        return "the comment is not closed"
    if start == "<<":
        return "a heredoc starts with <<MARKER and a new line"
    return f"unexpected character {start[0]!r}"


def _read_heredoc(text: str, opening: re.Match[str], line: int) -> tuple[str, int]:
    marker = opening["marker"]
    start = opening.end()
    while start < len(text):
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        row = text[start:end].removesuffix("\r")
        if row.lstrip(" \t") == marker:
            indent = "" if opening["indented"] else row.removesuffix(marker)
            return text[opening.end() : start] + indent, end
        start = end + 1
    raise SoilSyntaxError(f"the heredoc has no closing {marker[:40]}", line)


def _unescape(quoted: str, line: int) -> str:
    try:
        return str(json.loads(quoted, strict=False))
    except json.JSONDecodeError:
        raise SoilSyntaxError(f"invalid escape in the string {quoted[:40]}", line) from None


def _number(token: _Token) -> Number:
    digits = token.text.removeprefix("-").lower()
    try:
        if len(digits) > _MAX_DIGITS:
            raise ValueError
        if digits.startswith("0x"):
            return Number(int(token.text, 16), token.text)
        if digits.isdigit():
            return Number(int(token.text, 8 if digits.startswith("0") else 10), token.text)
        return Number(float(token.text), token.text)
    except ValueError:
        raise SoilSyntaxError(f"invalid number {token}", token.line) from None


class _Reader:
    """A recursive-descent parser that looks one token ahead."""

    def __init__(self, text: str) -> None:
        self._tokens = _tokenize(text.removeprefix("\ufeff"))
        self._next = next(self._tokens)

    def block(self, closer: str, depth: int) -> Block:
        items = []
        while not self._skip(closer):
            items.append(self._item(closer, depth))
            self._skip(",")
        return Block(items)

    def _item(self, closer: str, depth: int) -> Item:
        line = self._next.line
        keys = []
        while self._next.kind in ("word", "string"):
            keys.append(self._take().text)
        if not keys:
            raise self._expected("a name" if closer == "end" else "a name or '}'")
        if self._next.kind != "{" and not (len(keys) == 1 and self._skip("=")):
            raise SoilSyntaxError(f"expected '=' or '{{' after {keys[0][:40]!r}, found {self._next}", line)
        return Item(keys[0], tuple(keys[1:]), self._value(depth + 1), line)

    def _value(self, depth: int) -> Value:
        if depth > MAX_DEPTH:
            raise SoilSyntaxError(f"nested more than {MAX_DEPTH} levels deep", self._next.line)
        if self._skip("{"):
            return self.block("}", depth)
        if self._skip("["):
            return self._list(depth)
        if self._next.kind in ("string", "heredoc"):
            return self._take().text
        if self._next.kind == "number":
            return _number(self._take())
        if self._next.kind == "word" and self._next.text in ("true", "false"):
            return self._take().text == "true"
        raise self._expected("a value")

    def _list(self, depth: int) -> list[Value]:
        values = []
        while not self._skip("]"):
            values.append(self._value(depth + 1))
            if not self._skip(",") and self._next.kind != "]":
                raise self._expected("',' or ']'")
        return values

    def _take(self) -> _Token:
        token = self._next
        self._next = next(self._tokens)
        return token

    def _skip(self, kind: str) -> bool:
        found = self._next.kind == kind
        if found:
            self._take()
        return found

    def _expected(self, what: str) -> SoilSyntaxError:
        return SoilSyntaxError(f"expected {what}, found {self._next}", self._next.line)
