"""Python clients, in process: their requests go to a cluster instead of a socket.

`routing` chooses the cluster, and `connection` is the server's end of a connection in memory. Each `for_*` module
joins one HTTP library to that, at the place where the library would connect. `capture` installs all of it.
"""
