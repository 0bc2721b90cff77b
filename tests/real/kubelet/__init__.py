"""A real kubelet on a scripted container runtime: the reference for the node agents. No container runs.

    python -m tests.real.kubelet pods tests/conformance/cases/kubelet.jsonl.gz --seed 1 --count 240    # 40 a minute
    python -m tests.real.kubelet stories tests/conformance/cases/kubelet_stories.jsonl.gz

It needs `REALKUBE_BIN`, grpcio and protobuf, `ip`, `unshare` and `setpriv`, and to be started as root. The kubelet runs
as `nobody` in user and mount namespaces of its own, so it can't change the machine's kernel settings, cgroups or
mounts, and the network namespace has no way out. Keep it so.
"""
