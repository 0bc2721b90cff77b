"""What controllers are built from. Nothing here is a controller itself, or imports one.

| To write | Derive from |
|---|---|
| A user's controller | `controller.Controller` |
| A built-in one | `base.BuiltInController` |
| One whose objects own pods | `workload.WorkloadController` |
| One whose objects select pods | `observer.PodObserver` |
"""
