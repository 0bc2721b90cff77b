"""Containers that run code: each run of a container of `cluster.image(glob, runs=...)` is a program.

`runtime` gives the node agents a `CodeProcess` in place of a script, and so the agent's own rules start, stop and
restart it. What the code finds around it is a `Container`: the pod's `variables`, its `mounts`, and an `output` that is
its log. The standard library shows those to the container's threads alone, through `stand_ins`.
"""
