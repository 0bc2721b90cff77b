"""What `runs=` takes: a function, or text that says where to find one."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

from harness.core.errors import suggestion
from harness.programs.component import check_function
from harness.programs.own_modules import OwnModules, Source
from harness.programs.threads import current_thread


def entrypoint(runs: Callable[[], Any] | str) -> Callable[[], Any]:
    """For text, each call loads the modules anew, so that what they read as they are imported is the container's."""
    if not isinstance(runs, str):
        check_function(runs, "runs=")
        return runs
    where, _, name = runs.rpartition(":")
    if not where or not all(map(str.isidentifier, name.split("."))):
        raise ValueError(f'runs= takes a function, "module:function" or "file.py:function", got {runs!r}')
    source = Source.of(where)

    def run() -> Any:
        thread = current_thread()
        assert thread is not None
        modules = OwnModules([source])
        thread.process.state.add(modules)
        (module,) = modules.load()
        first = name.partition(".")[0]
        if not hasattr(module, first):
            raise AttributeError(f'{where} has no function "{first}"{suggestion(first, vars(module))}')
        function: Any = reduce(getattr, name.split("."), module)
        return function()

    run.__name__ = source.name
    return run
