"""The imports of our source form no circle, and name no library that is not declared.

Imports inside functions and under `TYPE_CHECKING` count too.
"""

import itertools
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

# The harness adapts to these where the user has them, and needs none of them.
OPTIONAL = {"pydantic"}


def circles(graph):
    """The groups of modules in which each imports every other, directly or not."""
    groups = set()
    for module in graph.modules:
        if others := graph.find_upstream_modules(module) & graph.find_downstream_modules(module):
            groups.add(tuple(sorted({module, *others})))
    return sorted(groups)


def test_there_is_no_import_circle():
    assert circles(grimp.build_graph("harness", "pytest_kube_harness", cache_dir=None)) == []


def test_a_circle_is_found_however_it_hides(tmp_path, monkeypatch):
    package = tmp_path / "circular"
    package.mkdir()
    (package / "__init__.py").write_text("from circular import a")
    (package / "a.py").write_text("from circular import b")
    (package / "b.py").write_text("def later():\n    from circular import c")
    (package / "c.py").write_text("from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from circular import a")
    monkeypatch.syspath_prepend(tmp_path)
    assert circles(grimp.build_graph("circular", cache_dir=None)) == [("circular.a", "circular.b", "circular.c")]


def test_every_library_that_is_imported_is_declared():
    graph = grimp.build_graph("harness", "pytest_kube_harness", include_external_packages=True, cache_dir=None)
    imported = {module for module in graph.modules if graph.is_module_squashed(module)} - sys.stdlib_module_names
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    requirements = itertools.chain(project["dependencies"], *project["optional-dependencies"].values())
    declared = {canonicalize_name(Requirement(text).name) for text in requirements}
    providers = packages_distributions()
    undeclared = [name for name in imported if declared.isdisjoint(map(canonicalize_name, providers.get(name, [name])))]
    assert set(undeclared) - OPTIONAL == set()
