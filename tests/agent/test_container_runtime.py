"""The agent on a container runtime whose processes do not know their own future."""

import pytest
from kubernetes import client, stream

from harness.agent.moments import NEVER
from harness.agent.runtime.interface import Answers, ExecOutput, Exit, Process
from harness.agent.runtime.scripted import ScriptedRuntime
from tests.agent.helpers import NODE, container, first, is_ready, probe, run, state


class Puppet(Process):
    """A process that does what the test tells it, when the test tells it."""

    def __init__(self, config, deps):
        super().__init__()
        self.config, self.deps = config, deps
        self.heard, self.lines, self.ready = [], [], ()

    def start(self):
        self.heard.append("start")

    def stop(self, at):
        self.heard.append("stop")

    def set_connected(self, is_connected):
        self.heard.append("connected" if is_connected else "cut off")

    def probe(self):
        return Answers(((self.config.started_at, NEVER),), self.ready)

    def log(self, pod):
        return self.lines

    def exec(self, command, stdin):
        return ExecOutput(" ".join(command), "", 0)

    def report_ready(self, is_ready):
        if is_ready:
            self.ready += ((self.deps.now, NEVER),)
        else:
            self.ready = (*self.ready[:-1], (self.ready[-1][0], self.deps.now))
        self.config.on_change()

    def end(self, code):
        self.exit = Exit(self.deps.now, code)
        self.config.on_change()


@pytest.fixture
def processes(cluster):
    deps, made = cluster._wiring.agents.deps, []

    class Runtime(ScriptedRuntime):
        def create(self, config):
            made.append(Puppet(config, deps))
            return made[-1]

    deps.container_runtime = Runtime(deps.images)
    run(cluster, containers=[container("web", readinessProbe=probe(periodSeconds=10, failureThreshold=2))])
    return made


def test_readiness_follows_what_the_process_reports(cluster, processes):
    seen = []
    for reported in (True, False, True):
        cluster.advance(1)
        processes[0].report_ready(reported)
        for step in (9, 10):
            cluster.advance(step)
            seen.append(is_ready(cluster))

    assert seen == [True, True, True, False, True, True]


def test_an_exit_is_a_crash_and_its_log_stays(cluster, processes):
    processes[0].lines.append((processes[0].deps.now, "giving up"))
    processes[0].end(3)
    cluster.settle()

    assert (len(processes), first(cluster)["lastState"]["terminated"]["exitCode"]) == (2, 3)
    assert client.CoreV1Api().read_namespaced_pod_log("web", "default", previous=True) == "giving up\n"


def test_a_process_that_ignores_sigterm_is_killed_after_its_grace_period(cluster, processes):
    cluster.delete("Pod", "web")
    cluster.advance(29)
    assert (processes[0].heard, state(first(cluster))) == (["start", "stop"], "running")

    cluster.advance(1)
    assert (processes[0].exit.code, cluster.list("Pod")) == (137, [])


def test_a_process_hears_of_its_nodes_failure(cluster, processes):
    cluster.node(NODE).fail()
    cluster.node(NODE).recover()

    assert processes[0].heard == ["start", "cut off", "connected"]


def test_exec_reaches_the_process(processes):
    execute = client.CoreV1Api().connect_get_namespaced_pod_exec

    assert stream.stream(execute, "web", "default", command=["echo", "hi"], stdout=True) == "echo hi"


def test_a_fork_keeps_the_container_running_without_its_process(cluster, processes):
    with cluster.fork() as fork:
        fork.delete("Pod", "web")
        fork.settle()
        assert fork.list("Pod") == []

    assert processes[0].heard == ["start"]
