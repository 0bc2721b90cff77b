"""What holds for any hosts, tasks and failures."""

from random import Random

import pytest

from harness import LostResponse, PluginError
from harness.offers import Config, Engine
from harness.offers.rounds import Group
from tests.offers.helpers import host, placed, task


def random_host(random, name):
    return host(name, random.randint(1, 6), disk=random.choice([100, 200]), ports=random.randint(0, 6), revocable_cpu=2)


def random_task(random, name, may_spread=True):
    return task(
        name,
        random.randint(1, 2),
        ports=random.choice([0, 2]),
        type=random.choice(["batch", "stateless"]),
        preferred_host=random.choice(["", "", "A", "D"]),
        revocable=random.random() < 0.1,
        spread=may_spread and random.random() < 0.2,
    )


@pytest.mark.parametrize("seed", range(25))
def test_under_any_failures_no_port_is_given_twice_and_every_lease_ends(seed):
    random = Random(seed)
    hosts = {name: random_host(random, name) for name in "ABCD"}
    engine = Engine(hosts.values(), Config(host_reservation=seed % 2 == 1), seed=seed)
    alive, running, seen = {}, {}, 0

    def misbehave(action):
        if random.random() < 0.3:
            raise random.choice([PluginError("scripted"), LostResponse()])

    engine.react("offers.*", misbehave)
    for step in range(30):
        alive[f"t{step}"] = random_task(random, f"t{step}")
        alive[f"t{step}"].ready_for_host_reservation = random.random() < 0.1
        engine.submit(alive[f"t{step}"])
        engine.advance(random.choice([0, 1, 20]))
        for placement in engine.placements[seen:]:
            ports = iter(placement.ports)
            for name in placement.task_ids:
                assert name not in running
                running[name] = placement.hostname, [next(ports) for _ in range(alive[name].needs.ports)]
        seen = len(engine.placements)
        for hostname, machine in hosts.items():
            here = [name for name in running if running[name][0] == hostname]
            ports = [port for name in here for port in running[name][1]]
            assert len(ports) == len(set(ports))
            assert all(any(each.begin <= port < each.end for each in machine.ports) for port in ports)
            assert (
                sum(alive[name].needs.resources.cpu for name in here if not alive[name].revocable)
                <= machine.resources.cpu
            )
        if random.random() < 0.5:
            engine.finish(alive.pop(name := random.choice(list(alive))))
            running.pop(name, None)
    assert engine.placements

    for each in alive.values():
        engine.finish(each)
    engine.advance(300)
    assert (engine.leases, engine.reservations) == ([], {})


@pytest.mark.parametrize("seed", range(25))
def test_sleeping_gives_the_same_outcomes_at_the_same_times_as_looking_every_second(seed, monkeypatch):
    def play():
        random = Random(seed)
        engine = Engine([random_host(random, name) for name in "AB"])
        group = [random_task(random, f"t{index}", may_spread=False) for index in range(6)]
        engine.submit(*group)
        for name in "CAD":
            engine.advance(random.randint(0, 40) + 0.25)
            engine.put_host(random_host(random, name))
        engine.advance(110)
        return placed(engine), [each.placement_failure for each in group]

    asleep = play()
    wait = Group._wait
    monkeypatch.setattr(Group, "_wait", lambda group, is_restless: wait(group, True))
    assert play() == asleep
