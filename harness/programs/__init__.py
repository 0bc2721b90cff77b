"""Programs: users' own code, run as one more component of the cluster.

A program's threads are real threads, since user code relies on thread-locals, on idents and on one event loop for
each. But only one of them runs at any moment, and only as a task of the cluster's loop: the loop's thread gives it a
turn, lends it the cluster's lock, and waits until it waits or makes a request. So a program is as deterministic as a
controller is. If two ever ran at once, nothing could be replayed.

A `Program` is what the test holds. Each of its lives is a `Process`, which has `ProgramThread`s, to which `Turns`
gives their turns.
"""
