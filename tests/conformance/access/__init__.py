"""Conversations about identity and access, which are played against a real control plane and against the harness."""

from pathlib import Path

from tests.conformance.access import authentication, authorization, certificates

CONVERSATIONS = (*authorization.CONVERSATIONS, *authentication.CONVERSATIONS, *certificates.CONVERSATIONS)
RECORDING = Path(__file__).parents[1] / "cases/access.answers.json.gz"
