"""`stream` for exec, answered by an `api.exec` reactor."""

import ssl
from functools import partial

import pytest
import websocket
from kubernetes import stream
from kubernetes.client.exceptions import ApiException

from harness import ExecResult, make


@pytest.fixture
def execute(core, web):
    return partial(stream.stream, core.connect_get_namespaced_pod_exec, namespace="default", stdout=True, stderr=True)


def test_a_reactor_sees_the_container_and_the_command(cluster, execute):
    cluster.react("api.exec", lambda action: f"{action.container}: {action.command}")
    assert execute("web", command=["ls", "-l", "/a b"]) == "main: ['ls', '-l', '/a b']"


def test_output_errors_and_exit_code_come_apart(cluster, execute):
    cluster.react("api.exec", command="migrate *", returns=ExecResult("out", "err", exit_code=7))
    session = execute("web", command=["migrate", "up"], _preload_content=False)
    session.run_forever(timeout=60)
    assert (session.read_stdout(), session.read_stderr(), session.returncode) == ("out", "err", 7)


def test_input_reaches_the_reactor_even_if_the_caller_reads_first(cluster, execute):
    script = cluster.react("api.exec", returns="")
    session = execute("web", command=["tar", "xf", "-"], stdin=True, _preload_content=False)

    session.update(timeout=1)
    assert not session.peek_stdout()
    session.write_stdin("one ")
    session.write_stdin(b"\xff")
    session.close()

    assert [action.stdin.encode(errors="surrogateescape") for action in script.actions] == [b"one \xff"]


def test_a_command_that_is_given_no_input_still_runs(cluster, execute):
    cluster.react("api.exec", returns="done")
    assert execute("web", command=["true"], stdin=True) == "done"


def test_a_shell_stays_open_for_more_input(cluster, execute):
    cluster.react("api.exec", lambda action: ExecResult(f"ran {action.stdin}", exit_code=None))
    shell = execute("web", command=["sh"], stdin=True, _preload_content=False)
    for line in ("date", "whoami"):
        shell.write_stdin(f"{line}\n")
        assert shell.readline_stdout(timeout=3) == f"ran {line}"
    assert shell.is_open()


def test_an_unscripted_command_says_how_to_script_it(execute):
    with pytest.raises(ApiException, match=r"501.*api\.exec"):
        execute("web", command=["ls"])


@pytest.mark.parametrize(
    ("pod", "container", "message"),
    [("missing", "main", "404"), ("unbound", "main", "host assigned"), ("web", "other", "not valid for pod web")],
)
def test_no_reactor_answers_for_a_container_that_does_not_run(cluster, execute, pod, container, message):
    cluster.apply(make.pod("unbound", node_selector={"no": "such"}))
    cluster.react("api.exec", returns="never", optional=True)
    with pytest.raises(ApiException, match=message):
        execute(pod, container=container, command=["ls"])


def test_port_forward_is_a_501_that_says_so(core, web):
    with pytest.raises(ApiException, match=r"501.*does not serve pods/portforward"):
        stream.portforward(core.connect_get_namespaced_pod_portforward, "web", "default", ports="80")


def test_a_result_is_checked_where_it_is_written():
    with pytest.raises(ValueError, match="exit_code"):
        ExecResult(exit_code="1")


def test_over_https_closing_the_input_runs_the_command(cluster, web):
    cluster.react("api.exec", lambda action: action.stdin[::-1])
    server = cluster.serve()
    socket = websocket.create_connection(
        f"wss://127.0.0.1:{server.port}/api/v1/namespaces/default/pods/web/exec?command=rev&stdin=1&stdout=1",
        header={"Authorization": f"Bearer {server.token}"},
        subprotocols=["v5.channel.k8s.io"],
        sslopt={"context": ssl.create_default_context(cafile=server.certificate_authority)},
        http_no_proxy=["127.0.0.1"],
        timeout=30,
    )
    socket.send_binary(b"\0abc")
    socket.send_binary(b"\xff\0")

    assert (socket.recv(), socket.recv()) == (b"\1cba", b'\3{"metadata":{},"status":"Success"}')
    socket.close()


def test_each_line_of_a_finished_command_can_be_read(cluster, execute):
    cluster.react("api.exec", returns=ExecResult("one\ntwo\n", "three\n"))
    session = execute("web", command=["x"], _preload_content=False)
    lines = [session.readline_stdout(timeout=1), session.readline_stdout(timeout=1), session.readline_stderr(timeout=1)]
    assert lines == ["one", "two", "three"]


def test_input_that_is_written_between_reads_is_not_dropped(cluster, execute):
    script = cluster.react("api.exec", returns=ExecResult(exit_code=2))
    session = execute("web", command=["x"], stdin=True, _preload_content=False)
    for part in ("aa", "bb", "cc"):
        session.update(timeout=1)
        session.write_stdin(part)
    session.run_forever()
    assert ("".join(action.stdin for action in script.actions), session.returncode) == ("aabbcc", 2)


def test_closing_the_cluster_ends_a_shell_that_a_thread_reads(cluster, execute, in_thread):
    cluster.react("api.exec", returns=ExecResult("$ ", exit_code=None))
    shell = execute("web", command=["sh"], stdin=True, _preload_content=False)
    assert shell.read_stdout() == "$ "
    finished = in_thread(shell.run_forever)
    cluster.close()
    finished()
    assert not shell.is_open()


def test_a_ping_is_answered(cluster, execute):
    cluster.react("api.exec", returns=ExecResult(exit_code=None))
    socket = execute("web", command=["sh"], stdin=True, _preload_content=False).sock
    socket.ping("there?")
    assert socket.recv_data(control_frame=True) == (websocket.ABNF.OPCODE_PONG, b"there?")
