"""How clients reach a cluster: the REST API, in process for the Python clients and over HTTPS for the rest."""

from typing import TYPE_CHECKING

from harness.core.loading import lazy_names
from harness.transport.gateway import Gateway
from harness.transport.server import Server

if TYPE_CHECKING:
    from harness.transport.exec_result import ExecResult
else:
    __getattr__, __dir__ = lazy_names(__name__, {"ExecResult": "exec_result"})

__all__ = ["ExecResult", "Gateway", "Server"]
