"""What keeps a test away from real clusters, whatever library it uses.

`scope` says when and where a guard holds, and `inheritance` carries it into threads and jobs. `servers` knows which
servers are real, and `sockets` refuses them. None of it depends on the other layer, the routing in `clients`.
"""
