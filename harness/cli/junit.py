"""Scenarios' results as JUnit XML."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from harness.cli.batch import Result
from harness.cli.output import printable


def junit_xml(results: Sequence[Result]) -> str:
    outcomes = Counter(result.outcome for result in results)
    namesakes = Counter((result.file, result.name) for result in results)
    root = Element("testsuites")
    suite = SubElement(
        root,
        "testsuite",
        name="kube-harness",
        tests=str(len(results)),
        failures=str(outcomes["failed"]),
        errors=str(outcomes["error"]),
        time=f"{sum(result.seconds for result in results):.3f}",
    )
    for result in results:
        has_namesake = namesakes[result.file, result.name] > 1
        name = f"{result.name} [seed {result.seed}]" if has_namesake else result.name
        file = printable(result.file)
        message = printable(result.message)
        case = SubElement(
            suite, "testcase", classname=file, file=file, name=printable(name), time=f"{result.seconds:.3f}"
        )
        if result.outcome != "passed":
            tag = "failure" if result.outcome == "failed" else "error"
            SubElement(case, tag, message=message.partition("\n")[0]).text = message
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'
