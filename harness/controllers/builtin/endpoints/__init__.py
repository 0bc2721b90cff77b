"""The addresses behind each Service, as Endpoints and as EndpointSlices."""
