"""The public names and signatures are a promise: lines may be added to `public_api.txt`, and none may go.

After adding to the API, run `python -m tests.test_public_api`.
"""

import dataclasses
import enum
import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest_kube_harness
from harness.cli.main import main

PINNED = Path(__file__).with_name("public_api.txt")
# Of a class's members, only those are public that the manual names.
NAMED = {
    word
    for page in (Path(__file__).parents[1] / "docs").glob("*.md")
    for code in re.findall(r"```.*?```|`[^`]+`", page.read_text(), re.DOTALL)
    for word in re.findall(r"\w+", code)
}
PACKAGES = [
    "harness",
    "harness.agent",
    "harness.controllers",
    "harness.descheduler",
    "harness.faker",
    "harness.fakes",
    "harness.make",
    "harness.offers",
    "harness.placement_policy",
    "harness.report",
    "harness.scenario",
    "harness.scheduler",
    "harness.virtual_nodes",
    "harness.what_if",
]
# Users are handed these, and never import them.
RETURNED = [
    "harness.api:Api",
    "harness.core.script:Script",
    "harness.faults.invariants:Invariant",
    "harness.transport:Server",
]


def signature(function):
    """Without annotations, and with only those defaults that read the same everywhere."""

    def plain(parameter):
        is_simple = parameter.default is parameter.empty or isinstance(parameter.default, (str, int, float, type(None)))
        return parameter.replace(annotation=parameter.empty, default=parameter.default if is_simple else ...)

    parameters = [plain(it) for it in inspect.signature(function).parameters.values() if it.name not in ("self", "cls")]
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...")


def lines_of(name, value):
    if inspect.isfunction(value):
        yield name + signature(value)
    elif not inspect.isclass(value):
        yield name
    else:
        own = [base for base in value.__mro__ if base.__module__.startswith("harness")]
        has_constructor = any("__init__" in vars(base) for base in own) and not getattr(value, "_is_protocol", False)
        yield name + (signature(value.__init__) if has_constructor and not issubclass(value, enum.Enum) else "")
        members = {member for base in own for member in (*vars(base), *inspect.get_annotations(base))}
        members |= set(value.__members__) if issubclass(value, enum.Enum) else set()
        members |= {field.name for field in dataclasses.fields(value)} if dataclasses.is_dataclass(value) else set()
        for member in sorted(member for member in members if not member.startswith("_") and member in NAMED):
            found = getattr(value, member, None)
            yield f"{name}.{member}{signature(found) if inspect.isfunction(found) or inspect.ismethod(found) else ''}"


def public_api():
    lines, described = [], set()
    for package in map(import_module, PACKAGES):
        for name in sorted(package.__all__):
            value = getattr(package, name)
            is_repeat = inspect.isclass(value) and value in described
            lines += [f"{package.__name__}.{name}"] if is_repeat else lines_of(f"{package.__name__}.{name}", value)
            described |= {value} if inspect.isclass(value) else set()
    for module, _, name in (entry.partition(":") for entry in RETURNED):
        lines += list(lines_of(name, getattr(import_module(module), name)))[1:]
    lines += [f"fixture {name}" for name, value in vars(pytest_kube_harness).items() if hasattr(value, "__wrapped__")]
    for name, command in sorted(main.commands.items()):
        lines += [f"kube-harness {name} {spelling}" for parameter in command.params for spelling in parameter.opts]
    return lines


def test_the_public_api_is_as_pinned():
    assert public_api() == PINNED.read_text().splitlines()


def test_the_plugins_options_and_markers_are_as_pinned(pytestconfig):
    assert [
        pytestconfig.getoption(option, "missing") != "missing"
        for option in ("--kube-seed", "--kube-replay", "--kube-report")
    ] == [True] * 3
    assert {"cluster", "fault_sweep", "seed_sweep"} <= {
        line.partition("(")[0] for line in pytestconfig.getini("markers")
    }


if __name__ == "__main__":
    PINNED.write_text("\n".join(public_api()) + "\n")
