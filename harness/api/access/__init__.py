"""Who makes a request, and what they may do: tokens, certificates, RBAC, and the record of what each user asked for.

A client's request is authorized by its method and path, before its body is read or its kind is looked up, as on a real
server. The few rules that need the body are in `writes`. The test and the components may do everything, and pay for
none of this: each module is imported by the first request that needs it.
"""
