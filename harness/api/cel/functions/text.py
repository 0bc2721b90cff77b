"""Regular expressions, and the functions and conversions of text where the library and Kubernetes differ."""

from __future__ import annotations

import math
import re
from datetime import timedelta
from decimal import Decimal
from itertools import islice

from harness.api.cel.errors import LONGEST_VALUE, TOO_COSTLY, EvaluationError
from harness.api.cel.functions.registry import function
from harness.api.validation import patterns
from harness.core.clock import parse_go_duration


def check_regex(pattern: str) -> None:
    if problem := patterns.syntax_error(pattern):
        raise EvaluationError(f"error parsing regexp: {problem}")


@function("findAll(string)", "list<string>", on="string")
@function("findAll(string, int)", "list<string>", on="string")
def _find_all(text: str, pattern: str, most: int = -1) -> list[str]:
    check_regex(pattern)
    return list(islice(patterns.find_all(pattern, text), None if most < 0 else most))


@function("find(string)", "string", on="string")
def _find(text: str, pattern: str) -> str:
    return "".join(_find_all(text, pattern, 1))


@function("indexOf(string, int)", "int", on="string", replaces="string_index_of_string_int")
def _index_from(text: str, part: str, start: int) -> int:
    return text.find(part, _offset(start)) if part else min(_offset(start), len(text))


@function("lastIndexOf(string, int)", "int", on="string", replaces="string_last_index_of_string_int")
def _last_index_from(text: str, part: str, start: int) -> int:
    if not part:
        return min(_offset(start), len(text))
    return text.rfind(part, 0, start + len(part)) if _offset(start) < len(text) else -1


@function("replace(string, string)", "string", on="string", replaces="string_replace_string_string")
@function("replace(string, string, int)", "string", on="string", replaces="string_replace_string_string_int")
def _replace(text: str, old: str, new: str, most: int = -1) -> str:
    """The library's has no bound, and a few in a row can fill the memory."""
    count = text.count(old) if most < 0 else min(text.count(old), most)
    if count * len(new) > LONGEST_VALUE:
        raise EvaluationError(TOO_COSTLY)
    return text.replace(old, new, most)


def _offset(start: int) -> int:
    if start < 0:
        raise EvaluationError(f"index out of range: {start}")
    return start


def _no_conversion(type_name: str) -> EvaluationError:
    return EvaluationError(f"type conversion error from 'string' to '{type_name}'")


@function("int(string)", "int", replaces="string_to_int64")
def _int(text: str) -> int:
    found = re.fullmatch("([+-]?)0*([0-9]{1,19})", text)
    if found is None or not -(2**63) <= (number := int(found[1] + found[2])) < 2**63:
        raise _no_conversion("int")
    return number


@function("uint(string)", "uint", replaces="string_to_uint64", then="uint")
def _uint(text: str) -> str:
    if not re.fullmatch("[0-9]+", text):
        raise _no_conversion("uint")
    return text


@function("double(string)", "double", replaces="string_to_double", then="double")
def _double(text: str) -> str:
    if text != text.strip():
        raise _no_conversion("double")
    return text


@function("bool(string)", "bool", replaces="string_to_bool")
def _bool(text: str) -> bool:
    if text not in ("1", "t", "T", "true", "True", "TRUE", "0", "f", "F", "false", "False", "FALSE"):
        raise _no_conversion("bool")
    return text[0] in "1tT"


@function("duration(string)", "duration", replaces="string_to_duration", then="duration")
def _duration(text: str) -> str:
    try:
        is_in_range = abs(parse_go_duration(text)) < 2**63 / 1e9
    except ValueError:
        is_in_range = False
    if not is_in_range:
        raise _no_conversion("google.protobuf.Duration")
    return text.replace("µ", "u")


@function("timestamp(string)", "timestamp", replaces="string_to_timestamp", then="timestamp")
def _timestamp(text: str) -> str:
    if not re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", text):
        raise _no_conversion("google.protobuf.Timestamp")
    return text


@function("getMilliseconds()", "int", on="duration", replaces="duration_to_milliseconds")
def _milliseconds(length: timedelta) -> int:
    """All of them, and not only those past the last second."""
    return int(length / timedelta(milliseconds=1))


@function("int(duration)", "int", replaces="duration_to_int64")
def _nanoseconds(length: timedelta) -> int:
    return length // timedelta(microseconds=1) * 1000


@function("string(duration)", "string", replaces="duration_to_string")
def duration_text(length: timedelta) -> str:
    return f"{Decimal(repr(length.total_seconds())).normalize():f}s"


@function("string(double)", "string", replaces="double_to_string")
def double_text(number: float) -> str:
    """The fewest digits that identify it, with an exponent from a million up and below 0.0001."""
    if not math.isfinite(number):
        return {"inf": "+Inf", "-inf": "-Inf", "nan": "NaN"}[str(number)]
    digits = Decimal(repr(number)).normalize()
    if -4 <= digits.adjusted() < 6:
        return f"{digits:f}"
    return f"{digits.scaleb(-digits.adjusted()):f}e{digits.adjusted():+03}"
