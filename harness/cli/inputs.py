"""Reading the commands' input, and refusing it with one line."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli.errors import BadInput
from harness.cli.output import printable, say

if TYPE_CHECKING:
    from harness.model.manifests import Manifest

scheduler_config_option = click.option(
    "--scheduler-config", metavar="FILE", help="The cluster's KubeSchedulerConfiguration, if it is not the default."
)

set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="Choose a value of a scenario's matrix, or try another. May be repeated.",
)


def source(argument: str) -> Path | list[Manifest]:
    """A path, or what is on standard input for `-`."""
    from harness.model.documents import decode_text
    from harness.model.manifests import parse_text

    return parse_text(decode_text(sys.stdin.buffer.read(), "<stdin>"), "<stdin>") if argument == "-" else Path(argument)


def is_source(argument: str) -> bool:
    """Whether an argument that may also be an object's name stands for manifests."""
    return argument == "-" or Path(argument).is_file()


def one_stdin(*arguments: str | None) -> None:
    """Refuse a command line that would read standard input twice."""
    if arguments.count("-") > 1:
        raise BadInput('only one argument can be "-"')


@contextmanager
def refusing_bad_input() -> Iterator[None]:
    """Turn the errors that bad input causes into `BadInput`, and print warnings as plain lines."""
    from harness.core.errors import ApiError, NotSettled, Unsupported

    def show(message: Any, *details: Any, **more: Any) -> None:
        say(str(message), verdict="warning", colour="yellow", err=True)

    with warnings.catch_warnings():
        warnings.showwarning = show
        warnings.simplefilter("default", UserWarning)  # They are part of the answer, whatever Python was told.
        try:
            yield
        except ApiError as error:
            raise BadInput(printable(error.message)) from None
        except (ValueError, Unsupported, NotSettled) as error:
            raise BadInput(printable(str(error))) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise BadInput(printable(f"{error.filename}: {error.strerror}")) from None
