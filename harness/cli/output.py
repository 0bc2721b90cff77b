"""What the commands share in talking to people and to scripts."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")

output_option = click.option(
    "-o", "--output", type=click.Choice(["text", "json"]), default="text", help="json is for scripts."
)


def printable(text: str) -> str:
    """Text from users' files, with whatever a terminal would obey or XML refuse spelt out."""
    return _CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(text: str, *, verdict: str = "", colour: str | None = None, err: bool = False) -> None:
    """Print a line, after a coloured verdict if there is one. click leaves the colour out in a pipe."""
    stream = sys.stderr if err else sys.stdout  # Left to itself, click would write past a progress bar's stand-in.
    encoding = stream.encoding or "utf-8"
    text = printable(text).encode(encoding, "backslashreplace").decode(encoding)
    click.echo(f"{click.style(verdict, fg=colour, bold=True)}  {text}" if verdict else text, file=stream)


def say_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, default=dict))


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[str], None]]:
    """A bar on standard error, if that is a terminal. The function that it gives names the next piece of work."""
    if not sys.stderr.isatty():
        yield lambda description: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description:.48}", markup=False))
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task(printable(description), total=total, completed=-1)
        yield lambda description: bar.update(task, description=printable(description), advance=1)
