"""The addresses behind each Service, as Endpoints and as EndpointSlices."""

from harness.controllers.endpoints.endpoints import EndpointsController
from harness.controllers.endpoints.mirroring import MirroringController
from harness.controllers.endpoints.slices import EndpointSliceController

__all__ = ["EndpointSliceController", "EndpointsController", "MirroringController"]
