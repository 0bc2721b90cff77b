"""`kube-harness serve`: a cluster on loopback, until it is interrupted."""

from __future__ import annotations

import gc
import hashlib
import os
import shlex
import signal
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from harness.cli.errors import BadInput
from harness.cli.inputs import one_stdin, refusing_bad_input, scheduler_config_option, set_option, source
from harness.cli.output import printable

if TYPE_CHECKING:
    from harness.cluster import Cluster

_REPORT_SECONDS = 0.1


@click.command()
@click.option(
    "--kubeconfig",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write the kubeconfig. A file that this command did not write is never replaced.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any free port.")
@click.option(
    "--load",
    "sources",
    multiple=True,
    metavar="FILE",
    help="Objects to start with: manifests, a dump, a folder, or - for standard input. May be repeated.",
)
@click.option(
    "--scenario",
    metavar="FILE",
    help="A scenario to run first. Its nodes, images and reactors stay, for other processes to meet.",
)
@set_option
@scheduler_config_option
@click.option("--no-scheduler", is_flag=True, help="Leave pods unbound.")
@click.option("--no-controllers", is_flag=True, help="Run no controllers.")
@click.option("--no-agents", is_flag=True, help="Run no node agents, so that pods never start.")
@click.option(
    "--admission",
    multiple=True,
    metavar="PLUGINS",
    help="Admission plugins to leave out, as in --admission=-ServiceAccount,-PodSecurity, or the only ones to run.",
)
@click.option(
    "--pace",
    type=click.FloatRange(min=0),
    help="How many times faster than wall time the clock runs: 1 by default, and 0 stops it.",
)
def serve(
    kubeconfig: Path | None,
    port: int,
    sources: tuple[str, ...],
    scenario: str | None,
    settings: tuple[str, ...],
    scheduler_config: str | None,
    no_scheduler: bool,
    no_controllers: bool,
    no_agents: bool,
    admission: tuple[str, ...],
    pace: float | None,
) -> None:
    """Serve a cluster over HTTPS on loopback, for kubectl, helm and operators."""
    from harness.cluster import Cluster

    one_stdin(*sources, scenario, scheduler_config)
    if settings and scenario is None:
        raise BadInput("--set is for the matrix of a --scenario")
    left_out = {"scheduler": no_scheduler, "controllers": no_controllers, "agents": no_agents}
    options: dict[str, Any] = {part: False for part, is_left_out in left_out.items() if is_left_out}
    if admission:
        options["admission"] = [name.strip() for names in admission for name in names.split(",")]
    if pace is not None:
        options["pace"] = pace
    with refusing_bad_input(), ExitStack() as stack:

        def make_cluster(**of_scenario: Any) -> Cluster:
            arguments: dict[str, Any] = {"start": "now", "pace": 1.0, **of_scenario, **options}
            return stack.enter_context(closing(Cluster(**arguments)))

        if kubeconfig is not None:
            _refuse_foreign(kubeconfig)
        if scheduler_config is not None:
            options["scheduler_config"] = source(scheduler_config)
        objects = [source(argument) for argument in sources]
        if scenario is not None:
            cluster = _after_scenario(scenario, settings, make_cluster, objects)
        else:
            cluster = make_cluster()
            if objects:
                cluster.load(*objects)
            cluster.settle()
        stopping = stack.enter_context(_stop_signals())
        stack.callback(cluster.close)  # While signals are still caught, so that a second Ctrl-C leaves no files behind.
        try:
            server = cluster.serve(port)
        except OSError as error:
            raise BadInput(f"--port {port}: {error.strerror}") from None
        path = stack.enter_context(_published(server.kubeconfig, kubeconfig)) if kubeconfig else server.kubeconfig
        click.echo(f"Serving {server.url}; stop with Ctrl-C.", err=True)
        click.echo(f"export KUBECONFIG={shlex.quote(str(path.absolute()))}")
        while not stopping.is_set():
            time.sleep(_REPORT_SECONDS)
            _report_errors(cluster)
        gc.freeze()  # Otherwise Python takes a large cluster apart object by object before it exits.


def _after_scenario(
    file: str, settings: Sequence[str], make_cluster: Callable[..., Cluster], objects: Sequence[object]
) -> Cluster:
    from harness.cli.batch import find_scenarios

    found = [scenario for _, scenario in find_scenarios([file], settings)]
    if len(found) > 1:
        hint = "; choose a case of its matrix with --set" if any(scenario.values for scenario in found) else ""
        raise BadInput(f"{file} holds {len(found)} scenarios, and only one can be served{hint}")
    try:
        return found[0].set_up(make_cluster, objects)
    except AssertionError as error:
        raise click.ClickException(printable(str(error))) from None


@contextmanager
def _stop_signals() -> Iterator[threading.Event]:
    stopping = threading.Event()
    earlier = {number: signal.signal(number, lambda *_: stopping.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stopping
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _report_errors(cluster: Cluster) -> None:
    """There is no test to fail, so what went wrong inside the cluster is printed, unless the cluster is busy."""
    from harness.cluster import wiring_of

    runtime = wiring_of(cluster).runtime
    if not runtime.lock.acquire(timeout=_REPORT_SECONDS):
        return
    try:
        runtime.raise_kept()
    except AssertionError as error:
        click.echo(printable(str(error)), err=True)
    except Exception:
        traceback.print_exc()
    finally:
        runtime.lock.release()


def _signed(content: bytes) -> bytes:
    """A first line that proves the rest to be ours and unchanged: kubectl may have added other clusters to it."""
    return b"# Written by kube-harness serve: %b\n%b" % (hashlib.sha256(content).hexdigest().encode(), content)


def _is_ours(path: Path) -> bool:
    content = path.read_bytes() if path.is_file() else b""
    return content == _signed(content.partition(b"\n")[2])


def _refuse_foreign(path: Path) -> None:
    if os.path.lexists(path) and not _is_ours(path):
        raise BadInput(f"{path} exists, and is not as this command wrote it; choose another path, or remove the file")


@contextmanager
def _published(source: Path, target: Path) -> Iterator[Path]:
    """A copy that appears all at once, and goes again unless somebody else has written to it."""
    content = _signed(source.read_bytes())
    target.parent.mkdir(parents=True, exist_ok=True)
    _refuse_foreign(target)
    with tempfile.NamedTemporaryFile(dir=target.parent, prefix=f".{target.name}-", delete=False) as draft:
        draft.write(content)
    Path(draft.name).replace(target)
    try:
        yield target
    finally:
        with suppress(OSError):
            if target.read_bytes() == content:
                target.unlink()
