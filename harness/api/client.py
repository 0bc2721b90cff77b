"""`Api`: one actor's access to the cluster, and all that a component is given.

It is a `Reader` and a `Writer`, with the few ways in which a component extends the API server. It never hands out the
server or its store: a write that went round the request path would be missing from the log, and no reactor could
fail it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection

from harness.api.access.attributes import Attributes, Verdict
from harness.api.admission import OPERATIONS, WRITES, Step
from harness.api.admission.configurations import MUTATING, VALIDATING
from harness.api.containers import Containers
from harness.api.definitions import OnDemand
from harness.api.options import WriteOptions
from harness.api.reader import Reader
from harness.api.server import ApiServer
from harness.api.users import ADMINISTRATOR, User
from harness.api.webhooks.endpoints import Handler, Host
from harness.api.write import AdmissionStep, Operation
from harness.api.writer import Writer
from harness.model.frozen import Json


class Api(Reader, Writer):
    """One actor's reads and writes."""

    def __init__(
        self, server: ApiServer, actor: str, options: WriteOptions | None = None, *, user: User = ADMINISTRATOR
    ) -> None:
        Reader.__init__(self, server)
        Writer.__init__(self, server, actor, user, options)
        self.runtime = server.runtime
        self.clock = server.runtime.clock
        self.loop = server.runtime.loop
        self.reactors = server.runtime.reactors

    def acting_as(self, actor: str, *, user: User | None = None) -> Api:
        """The access of another actor, which has the same user unless one is given. RBAC judges only clients."""
        return Api(self._server, actor, user=user or self.user)

    def admit(self, path: str, step: AdmissionStep, *, mutating: bool = True) -> None:
        """Add an admission step for the creates and updates at a path, such as `pods` or `pods/binding`."""
        self.admit_as(None, path, step, mutating=mutating)

    def admit_as(
        self,
        plugin: str | None,
        path: str,
        step: AdmissionStep,
        *,
        mutating: bool = True,
        operations: Collection[Operation] = WRITES,
    ) -> None:
        """As `admit`, for a step of a named admission plugin and any operations. `Step` describes the arguments."""
        if any(operation not in OPERATIONS for operation in operations):
            raise ValueError(f"operations is a list of some of {', '.join(OPERATIONS)}; got {operations!r}")
        self._server.admission.add(Step(plugin, path, tuple(operations), step, mutating, needs_decoding=True))

    def decide(self, asked: Attributes) -> Verdict:
        """Whether RBAC allows a user something, as a SubjectAccessReview tells."""
        return self._server.access.decide(asked)

    def call_soon(self, task: Callable[[], object]) -> None:
        """Run `task` once the present work is done. This is how a watch's handler gets something written."""
        self.loop.call_soon(task)

    def warn_once(self, topic: str, message: str) -> None:
        """Issue a `NotSimulatedWarning`, once for each topic and cluster."""
        self.runtime.warn_once(topic, message)

    def define_on_demand(self, kind: str, resource: str, load: Callable[[], Json]) -> None:
        """Have a CustomResourceDefinition installed when the test first applies or loads an object of its kind."""
        self._server.definitions.on_demand[kind] = OnDemand(resource, load)

    def serve_webhook(self, name: str, handler: Handler) -> None:
        """Have `handler` answer the webhook of this name, or the conversions of the definition of this name."""
        if not isinstance(name, str) or not name:
            raise TypeError(f"webhook takes the name of a webhook or of a CustomResourceDefinition first, got {name!r}")
        if not callable(handler):
            raise TypeError(f"a webhook's handler is a function from one review to another, got {handler!r}")
        self._server.webhooks.handlers[name] = handler

    def serve_webhook_urls(self, host: Host) -> None:
        """Have `host` asked about each webhook that has no handler."""
        self._server.webhooks.hosts.append(host)

    @property
    def has_webhooks(self) -> bool:
        """Whether a request might call a webhook, and so wait for further requests. It needs no lock."""
        has_objects = self._server.store.has_objects
        return has_objects(MUTATING) or has_objects(VALIDATING) or self.kinds.has_converters

    def serve_containers(self, containers: Containers) -> None:
        """Have `containers` answer the requests for `log` and `exec`."""
        self._server.containers = containers


def server_of(api: Api) -> ApiServer:
    """For the rest of this package. No other may import it."""
    return api._server  # noqa: SLF001
