"""Admission: the steps that may change or refuse a call after it is decoded."""

from harness.api.admission.built_in import PLUGINS, built_in_steps
from harness.api.admission.chain import OPERATIONS, WRITES, AdmissionChain, Step

__all__ = ["OPERATIONS", "PLUGINS", "WRITES", "AdmissionChain", "Step", "built_in_steps"]
