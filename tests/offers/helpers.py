"""Short hosts and tasks."""

from harness.offers import Host, Needs, Offer, PortRange, Resources, Task


def host(name, cpu=8, memory=800, disk=100, gpu=0, ports=0, **options):
    return Host(name, Resources(cpu, memory, disk, gpu), ports=[PortRange(31000, 31000 + ports)], **options)


def offer(name, cpu=8, memory=800, disk=100, gpu=0, ports=0, **options):
    return Offer(name, Resources(cpu, memory, disk, gpu), ports=[PortRange(31000, 31000 + ports)], **options)


def task(name="t", cpu=1, memory=0, disk=0, gpu=0, **options):
    needs = {key: options.pop(key) for key in ("ports", "revocable", "constraint", "spread") if key in options}
    return Task(name, Needs(Resources(cpu, memory, disk, gpu), **needs), **options)


def tasks(count, *args, prefix="t", **options):
    return [task(f"{prefix}{index}", *args, **options) for index in range(count)]


def letters(offers):
    return "".join(offer.hostname if offer else "-" for offer in offers)


def story(engine):
    """Each action as (second, step, host)."""
    return [
        (action.time.timestamp() % 86400, action.point.removeprefix("offers."), action.node)
        for action in engine.actions
    ]


def placed(engine):
    """Each placement as (second, host, task ids)."""
    return [
        (action.time.timestamp() % 86400, action.node, action.outcome.task_ids)
        for action in engine.actions.where("offers.place", failed=False)
    ]
