"""The public API as lines of text, and whether the code keeps each of them.

`tests/public_api.txt` is what 0.1.0 promised, and never changes. The `.txt` files beside this one add to it, one file
for each topic. A name is public because a line says so, and for no other reason. A line is one of these:

    harness.Cluster.seed                      a name, or a member of a class
    harness.Cluster.advance(duration)         the same, and how it is called; `...` stands for any default
    harness.api:Api.clock                     a member of a class that users are handed, and never import
    package harness.scheduler                 every name in its `__all__` must have a line
    fixture cluster
    marker seed_sweep
    pytest --kube-seed
    ini name_of_the_option
    kube-harness run --seed
"""

import ast
import inspect
import pkgutil
import re
import textwrap
from functools import cache
from importlib import import_module
from inspect import Parameter
from pathlib import Path
from unittest.mock import Mock

import pytest_kube_harness
from harness.cli.main import main

RELEASED = Path(__file__).parents[1] / "public_api.txt"
ADDED = sorted(Path(__file__).parent.glob("*.txt"))
# The list of 0.1.0 names these classes without their modules.
MODULE_OF = {
    "Api": "harness.api",
    "Script": "harness.core.script",
    "Invariant": "harness.faults.invariants",
    "Server": "harness.transport",
}
CODE_LINE = re.compile(r"(?P<name>[\w.:]+)(?:\((?P<parameters>.*)\))?")
BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def read_lines(*paths):
    lines = [line for path in paths for line in path.read_text().splitlines()]
    return [line for line in lines if line and not line.startswith("#")]


def why_broken(line):
    """Says how a program that relies on this line would now fail, or returns None."""
    if line.startswith("package "):
        return None if hasattr(import_module(line.removeprefix("package ")), "__all__") else "it has no __all__"
    match = CODE_LINE.fullmatch(line)
    if match is None:
        return None if line in declared_lines() else "it is gone"
    try:
        value = find(match["name"])
    except (AttributeError, ImportError):
        return "it is gone"
    if match["parameters"] is None:
        return "it is now a function" if inspect.isroutine(value) else None
    if not callable(value):
        return "it can no longer be called"
    return why_incompatible(parse_parameters(match["parameters"]), parameters_of(value))


def why_incompatible(promised, current):
    """Says which call that the promised parameters allow would now fail or mean something else, or returns None."""
    current_by_name = {parameter.name: parameter for parameter in current}
    for parameter in promised:
        found = current_by_name.pop(parameter.name, None)
        if found is None:
            return f"{parameter.name} is gone"
        if found.kind != parameter.kind:
            return f"{parameter.name} is now {found.kind.description}"
        if parameter.default is not Parameter.empty:
            if found.default is Parameter.empty:
                return f"{parameter.name} is now required"
            if parameter.default not in ("...", found.default):
                return f"the default of {parameter.name} is now {found.default}"
    for parameter in current_by_name.values():
        if parameter.kind in BY_POSITION:
            return f"the new {parameter.name} is not keyword-only"
        if parameter.default is Parameter.empty and parameter.kind not in VARIADIC:
            return f"the new {parameter.name} has no default"
    if _positional_names(current) != _positional_names(promised):
        return f"the order is now {', '.join(_positional_names(current))}"
    return None


def unlisted(lines):
    """Lines for what users can plainly see and no line promises: exports, arguments, fixtures and options."""
    arguments = {}
    for match in filter(None, map(CODE_LINE.fullmatch, lines)):
        listed = arguments.setdefault(match["name"], set())
        listed.update(parameter.name for parameter in parse_parameters(match["parameters"] or ""))
    missing = sorted(declared_lines() - set(lines))
    for package in [line.removeprefix("package ") for line in lines if line.startswith("package ")]:
        exported = [f"{package}.{name}" for name in import_module(package).__all__]
        missing += [line_for(name) for name in exported if name not in arguments]
    for name in sorted({line.partition("(")[0] for line in lines if "(" in line and why_broken(line) is None}):
        if {parameter.name for parameter in parameters_of(find(name))} - arguments[name]:
            missing.append(line_for(name))
    return missing


def line_for(name):
    """The line that promises this name as it is now."""
    value = find(name)
    has_constructor = inspect.isclass(value) and inspect.isfunction(value.__init__)
    if not (has_constructor or inspect.isroutine(value)):
        return name
    shown = [
        parameter if parameter.default is Parameter.empty else parameter.replace(default=_Verbatim(parameter.default))
        for parameter in parameters_of(value)
    ]
    return f"{name}{inspect.Signature(shown)}"


@cache
def declared_lines():
    """A line for each fixture, marker and option of the plugin, and for each argument of the command."""
    parser = Mock()
    pytest_kube_harness.pytest_addoption(parser)
    lines = {f"pytest {call.args[0]}" for call in parser.getgroup.return_value.addoption.call_args_list}
    lines |= {f"ini {call.args[0]}" for call in parser.addini.call_args_list}
    lines |= {f"marker {re.split('[(:]', text)[0]}" for text in pytest_kube_harness._MARKERS}
    lines |= {f"fixture {name}" for name, value in vars(pytest_kube_harness).items() if _is_public_fixture(name, value)}
    for name, command in main.commands.items():
        lines |= {f"kube-harness {name} {spelling}" for parameter in command.params for spelling in parameter.opts}
    return lines


def find(name):
    """What a dotted name refers to. That is None for an attribute that only the instances of a class have."""
    first = name.partition(".")[0]
    if first in MODULE_OF:
        name = f"{MODULE_OF[first]}:{name}"
    try:
        return pkgutil.resolve_name(name)
    except AttributeError:
        owner, _, member = name.rpartition(".")
        if member in _instance_attributes(pkgutil.resolve_name(owner)):
            return None
        raise


def parameters_of(value):
    """The parameters of a function or a constructor, with each default as the text that a line has for it."""
    parameters = []
    for parameter in inspect.signature(value.__init__ if inspect.isclass(value) else value).parameters.values():
        if parameter.default is Parameter.empty:
            default = Parameter.empty
        elif isinstance(parameter.default, str | int | float | None):
            default = repr(parameter.default)
        else:
            default = "..."
        if parameter.name not in ("self", "cls"):
            parameters.append(Parameter(parameter.name, parameter.kind, default=default))
    return parameters


def parse_parameters(text):
    """The parameters that a line has between its brackets."""
    parts = text.split(", ") if text else []
    kind = Parameter.POSITIONAL_ONLY if "/" in parts else Parameter.POSITIONAL_OR_KEYWORD
    parameters = []
    for part in parts:
        name, _, default = part.partition("=")
        if name == "/":
            kind = Parameter.POSITIONAL_OR_KEYWORD
        elif name.startswith("**"):
            parameters.append(Parameter(name.lstrip("*"), Parameter.VAR_KEYWORD))
        elif name.startswith("*"):
            kind = Parameter.KEYWORD_ONLY
            if name != "*":
                parameters.append(Parameter(name.lstrip("*"), Parameter.VAR_POSITIONAL))
        else:
            parameters.append(Parameter(name, kind, default=default or Parameter.empty))
    return parameters


def _positional_names(parameters):
    return [parameter.name for parameter in parameters if parameter.kind in BY_POSITION]


def _is_public_fixture(name, value):
    return hasattr(value, "__wrapped__") and not name.startswith("_")


@cache
def _instance_attributes(owner):
    """The attributes that a class of ours or its bases declare, or assign to `self`."""
    names = set()
    for base in getattr(owner, "__mro__", ()):
        if base.__module__.startswith("harness"):
            names.update(inspect.get_annotations(base))
            for method in filter(inspect.isfunction, vars(base).values()):
                names.update(_assigned_to_self(method))
    return names


def _assigned_to_self(method):
    try:
        source = textwrap.dedent(inspect.getsource(method))
    except OSError:  # A dataclass generates it.
        return
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self":
            yield node.attr


class _Verbatim(str):
    """A text that a signature shows without quotes."""

    __repr__ = str.__str__
