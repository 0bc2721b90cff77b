"""The official client and `kubernetes_asyncio`, in process: their requests go to a cluster instead of a socket."""
