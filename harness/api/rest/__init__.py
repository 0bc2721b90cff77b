"""A client's requests, above the wire: their options, their calls, and the bodies of their responses."""

from harness.api.options import ContainerOptions
from harness.api.rest.endpoints import Rest
from harness.api.rest.gate import Gate
from harness.api.rest.request import ResourceRequest, ResourceResponse
from harness.api.verbs.metrics import KINDS as METRICS_KINDS
from harness.api.verbs.reviews import KINDS as REVIEW_KINDS
from harness.api.verbs.watches import Watch

__all__ = [
    "METRICS_KINDS",
    "REVIEW_KINDS",
    "ContainerOptions",
    "Gate",
    "ResourceRequest",
    "ResourceResponse",
    "Rest",
    "Watch",
]
