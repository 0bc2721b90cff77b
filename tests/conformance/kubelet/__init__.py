"""Compare the node agents with answers that were recorded from kubelet 1.34.3.

    python -m tests.conformance.kubelet tests/conformance/cases/kubelet.jsonl.gz

A case is one pod on one node, what its images do, and at most one later step. Its answer is the pod's whole status and
the reasons of its Events, a little later. `tests.real.kubelet` records them.
"""
