"""HTTPS on loopback, for programs that are not the official client. Only imported once a cluster is served."""
