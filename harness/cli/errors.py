"""How a command refuses its input."""

from __future__ import annotations

import click


class BadInput(click.ClickException):
    """Prints one line and no traceback, and exits as click does for a bad option."""

    exit_code = 2
