"""The clock, the event loop, actions and reactors. Nothing here knows a Kubernetes kind."""
