"""The addresses behind each Service, as Endpoints and as EndpointSlices."""

from harness.controllers.builtin.endpoints.endpoints import EndpointsController
from harness.controllers.builtin.endpoints.mirroring import MirroringController
from harness.controllers.builtin.endpoints.slices import EndpointSliceController

__all__ = ["EndpointSliceController", "EndpointsController", "MirroringController"]
