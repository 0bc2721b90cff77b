"""The REST API: one handler that turns a request into a call of the API layer, whichever way it came in."""
