"""Recording answers, and checking a server against them."""

import argparse
import contextlib
import json
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import yaml

from tests.conformance import check_api
from tests.conformance.check_api.cases import Answer, Case, Run, differences, label, load_cases
from tests.conformance.check_api.connection import Broken, Server
from tests.conformance.check_api.paths import canonical, lookup

START_S = 30.0  # for `harness serve` to write its kubeconfig and listen

T = TypeVar("T")


def run_all(cases: list[Case], jobs: int, work: Callable[[Case], T]) -> dict[str, T]:
    shared = [case for case in cases if not case.alone]
    with ThreadPoolExecutor(jobs) as pool:
        results = dict(zip((case.name for case in shared), pool.map(work, shared), strict=True))
    results.update({case.name: work(case) for case in cases if case.alone})
    return {case.name: results[case.name] for case in cases}


def record_case(server: Server, case: Case) -> str:
    try:
        with Run(server, case) as run:
            lines = [json.dumps([label(step), run.perform(step, None)], ensure_ascii=False) for step in case.steps]
    except Broken as error:
        sys.exit(f"{case.name}: {error}")
    return f'"{case.name}": {{"digest": "{case.digest}", "steps": [\n  ' + ",\n  ".join(lines) + "\n]}"


def record(server: Server, cases: list[Case], answers_path: Path, jobs: int) -> None:
    version = lookup(server.request("GET", "/version").body, ["gitVersion"])
    entries = ",\n".join(run_all(cases, jobs, lambda case: record_case(server, case)).values())
    answers_path.write_text(f'{{"server": {canonical(version)}, "cases": {{\n{entries}\n}}}}\n')
    print(f"api: recorded {len(cases)} cases from {version}")


def check_case(server: Server, case: Case, recorded: list[tuple[str, Answer]]) -> list[str]:
    """Describe the first step that disagrees; nothing if all agree."""
    where = "set-up"
    try:
        with Run(server, case) as run:
            for number, (step, (_, expected)) in enumerate(zip(case.steps, recorded, strict=True), 1):
                where = f"step {number}, {label(step)}"
                if found := differences(expected, run.perform(step, expected)):
                    return [where, *found]
    except Broken as error:
        return [where, str(error)]
    return []


def check(server: Server, cases: list[Case], answers: dict[str, Any], jobs: int, show: int) -> int:
    results = run_all(cases, jobs, lambda case: check_case(server, case, answers[case.name]["steps"]))
    failed = [name for name, lines in results.items() if lines]
    for name in failed[:show]:
        print(f"FAIL {name}: " + "\n    ".join(results[name][:8]))
    if len(failed) > show:
        print(f"{len(failed) - show} failing cases not shown (--show N)")
    agreed = Counter(case.family for case in cases if not results[case.name])
    for family, total in Counter(case.family for case in cases).items():
        print(f"  {family:<16}{agreed[family]:>3}/{total}")
    return len(cases) - len(failed)


@contextlib.contextmanager
def harness_server() -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        kubeconfig = Path(folder) / "kubeconfig"
        flags = ["--kubeconfig", str(kubeconfig), "--no-scheduler", "--no-controllers", "--no-agents"]
        process = subprocess.Popen([sys.executable, "-m", "harness", "serve", *flags], stdout=subprocess.DEVNULL)
        try:
            yield wait_for(process, kubeconfig)
        finally:
            process.terminate()
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


def wait_for(process: subprocess.Popen[bytes], kubeconfig: Path) -> Server:
    deadline = time.monotonic() + START_S
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError, LookupError, TypeError, yaml.YAMLError, Broken):  # absent or half written
            server = Server(kubeconfig)
            server.request("GET", "/version")
            return server
        time.sleep(0.05)
    raise Broken("`python -m harness serve` did not start")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=check_api.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("verb", choices=["record", "check"])
    parser.add_argument("cases", type=Path, help="the YAML file; its answers lie beside it")
    parser.add_argument("--kubeconfig", type=Path, help="use this server instead of starting the harness")
    parser.add_argument("--family", action="append", help="check only this family, or one family/case; repeatable")
    parser.add_argument("--show", type=int, default=10, metavar="N", help="failing cases to describe (default 10)")
    parser.add_argument("--at-least", type=float, default=1.0, metavar="RATIO", help="share to agree (default 1)")
    parser.add_argument("--jobs", type=int, default=4, metavar="N", help="cases to run at once (default 4)")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cases, answers_path = load_cases(options.cases), options.cases.with_suffix(".answers.json")

    if options.verb == "record":
        if not options.kubeconfig or options.family:
            parser.error("record needs --kubeconfig and takes no --family")
        record(Server(options.kubeconfig), cases, answers_path, options.jobs)
        return 0

    if options.family:
        if unknown := set(options.family) - {name for case in cases for name in (case.family, case.name)}:
            parser.error(f"no such family or case: {', '.join(sorted(unknown))}")
        cases = [case for case in cases if {case.family, case.name} & set(options.family)]
    answers = json.loads(answers_path.read_text())["cases"]
    if stale := [case.name for case in cases if lookup(answers, [case.name, "digest"]) != case.digest]:
        sys.exit(f"changed since the answers were recorded: {', '.join(stale)}")
    agreed = 0
    try:
        with contextlib.nullcontext(Server(options.kubeconfig)) if options.kubeconfig else harness_server() as server:
            agreed = check(server, cases, answers, options.jobs, options.show)
    except Broken as error:
        print(error)
    print(f"api: {agreed}/{len(cases)} cases agree")
    return 0 if agreed / len(cases) >= options.at_least else 1
