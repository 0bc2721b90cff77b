import json
from urllib.parse import urlencode

import pytest

from harness import ApiError
from harness.transport.rest.messages import Request
from tests.conformance.sequences.player import REQUESTS


class Http:
    """Requests in wire format. `http("merge", path, body, dryRun="All")` gives the body, or raises `ApiError`."""

    def __init__(self, cluster):
        self._handle = cluster._wiring.gateway.handle
        self.warnings = []

    def __call__(self, verb, path, body=None, **query):
        response = self._respond(verb, path, body, query)
        self.warnings = [json.loads(value[6:]) for name, value in response.headers if name == "Warning"]
        answer = json.loads(response.body)
        if response.code >= 400:
            error = ApiError(
                response.code, answer["message"], reason=answer.get("reason"), details=answer.get("details")
            )
            error.status = answer
            raise error
        return answer

    def replay(self, path, **query):
        """The events that a watch has ready, as pairs of type and object."""
        stream = self._respond("get", path, None, {"watch": "true", **query}).stream
        stream.finish()
        events = map(json.loads, b"".join(iter(stream.read, b"")).splitlines())
        return [(event["type"], event["object"]) for event in events]

    def _respond(self, verb, path, body, query):
        method, content_type = REQUESTS[verb]
        payload = None if body is None else json.dumps(body)
        headers = {"Content-Type": content_type, "User-Agent": "tool/1.0"}
        return self._handle(Request.of(method, f"{path}?{urlencode(query)}", headers, payload))


@pytest.fixture
def http(cluster):
    return Http(cluster)


@pytest.fixture
def api(cluster):
    """What a plugin or a controller is given."""
    return cluster._api.acting_as("component")
