from harness import PluginError
from harness.offers import Config, Engine, Leaf
from tests.offers.helpers import host, placed, task, tasks

RESERVING = Config(host_reservation=True)


def busy(counts, seed=0, **options):
    """An engine whose hosts have 8 cpu each, and run as many 1-cpu tasks as `counts` says."""
    engine, running = Engine(config=RESERVING, seed=seed), {}
    for name, count in counts.items():
        running[name] = tasks(count, prefix=name)
        engine.put_host(host(name, **options), running[name])
    return engine, running


def large(**options):
    return task("large", 8, ready_for_host_reservation=True, **options)


def test_a_task_reserves_a_host_after_nine_failures_and_gets_it_when_it_empties():
    engine, running = busy({"A": 2, "B": 1})
    engine.submit(starving := task("large", 8))
    engine.advance(9 * 501 - 1)
    assert not starving.ready_for_host_reservation
    engine.advance(1)
    assert engine.reservations == {"B": "large"}

    engine.submit(*tasks(7, prefix="small"))
    engine.settle()
    engine.finish(running["B"][0])
    engine.settle()
    assert [(each.hostname, len(each.task_ids)) for each in engine.placements] == [("A", 6), ("B", 1)]
    assert (starving.placement.hostname, starving.rounds, engine.reservations, engine.leases) == ("B", 0, {}, [])


def test_reservation_is_off_by_default():
    engine = Engine()
    engine.put_host(host("A"), tasks(1))
    engine.submit(large())
    engine.advance("24h")
    engine.actions.where("offers.reserve").assert_none()


def test_the_later_host_wins_a_tie_among_those_whose_capacity_and_labels_suit():
    engine, _ = busy({"A": 1, "B": 1, "C": 1})
    engine.put_host(host("D", 7))
    engine.submit(large(constraint=Leaf("host", "hostname", "C", "<", 1)))
    engine.settle()
    assert engine.reservations == {"B": "large"}


def test_the_ten_samples_are_distinct_and_follow_the_seed():
    def choice(seed):
        engine, _ = busy({f"h{index:02}": 1 for index in range(11)}, seed)
        engine.submit(large())
        engine.settle()
        return next(iter(engine.reservations))

    choices = [choice(seed) for seed in range(40)]
    assert sorted(set(choices)) == ["h09", "h10"]  # Ten distinct hosts of eleven miss one at most.
    assert choices == [choice(seed) for seed in range(40)]


def test_a_failed_reservation_is_queued_again():
    engine, _ = busy({"A": 1})
    engine.react("offers.reserve", times=2, raises=PluginError("down"))
    engine.submit(large())
    engine.advance(3)
    assert engine.reservations == {"A": "large"}


def test_ports_must_fit_too():
    engine = Engine(config=RESERVING)
    engine.put_host(host("A", ports=2), [listener := task("listener", 0, ports=1)])
    engine.submit(large(ports=2))
    engine.advance(5)
    engine.finish(listener)
    engine.settle()
    assert (placed(engine), engine.placements[0].ports) == ([(5, "A", ("large",))], (31000, 31001))


def test_a_reservation_moves_when_its_host_goes_and_ends_with_its_task():
    engine, _ = busy({"A": 1, "B": 1})
    engine.submit(waiting := large())
    engine.settle()
    engine.remove_host("B")
    engine.settle()
    assert engine.reservations == {"A": "large"}
    engine.finish(waiting)
    assert engine.reservations == {}
