"""Shows the cluster's clock to the user's own code, and turns its waiting into virtual time.

Code tells the time and waits through a few functions of the standard library. While somebody needs it, those are
replaced by stand-ins (`clocks`, `blocking`, `event_loops`), each of which asks for the calling thread's `Timekeeper`.
With none, it does what the original does. So one mechanism serves `freeze_time`, whose thread waits by running the
cluster, and programs, whose threads wait by letting it run; and every other thread keeps real time.

Importing this package loads nothing. Its modules are imported by those who need them.
"""
