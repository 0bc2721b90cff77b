"""How clients reach a cluster: the REST API, in process for the Python clients and over HTTPS for the rest."""

from harness.transport.exec_result import ExecResult
from harness.transport.gateway import Gateway
from harness.transport.server import Server

__all__ = ["ExecResult", "Gateway", "Server"]
