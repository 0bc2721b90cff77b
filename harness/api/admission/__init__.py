"""Admission: the steps that may change or refuse a call after it is decoded."""

from harness.api.admission.built_in import BUILT_IN, PLUGINS
from harness.api.admission.chain import OPERATIONS, WRITES, AdmissionChain, Step

__all__ = ["BUILT_IN", "OPERATIONS", "PLUGINS", "WRITES", "AdmissionChain", "Step"]
