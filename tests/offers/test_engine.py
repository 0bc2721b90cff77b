import pytest

from harness import LostResponse, PluginError
from harness.offers import BatchStrategy, Config, Engine, Leaf, MimirStrategy, Needs, Placement, Profile, Resources
from tests.offers.helpers import host, letters, offer, placed, story, task, tasks

ONE_CPU = Needs(Resources(cpu=1))


def run(hosts, *submitted, **settings):
    engine = Engine(hosts, Config(**settings))
    engine.submit(*submitted)
    engine.settle()
    return engine


def test_a_placement_names_its_offer_tasks_and_ports():
    engine = run([host("A", ports=10, agent_id="agent-1")], *tasks(2, ports=2))
    assert engine.placements == [Placement("A", "agent-1", "offer-1", ("t0", "t1"), (31000, 31001, 31002, 31003))]
    assert engine.leases == []


def test_a_finished_task_gives_its_ports_back():
    first, second, third = tasks(3, ports=2)
    engine = run([host("A", ports=4)], first, second, third)
    engine.finish(first)
    engine.advance(1)
    assert (engine.placements[-1].task_ids, engine.placements[-1].ports) == (("t2",), (31000, 31001))


def test_a_stateless_task_takes_the_better_of_two_rounds():
    engine = run([host("A", disk=100), host("B", disk=500), host("C", disk=900)], task(type="stateless"))
    assert story(engine) == [(0, "acquire", None), (0, "acquire", None), (0, "place", "B"), (0, "release", "A")]


def test_a_starved_task_fails_just_past_its_deadline():
    engine = run([], starved := task())
    engine.advance(500)
    assert (starved.is_past_deadline(engine.now), starved.placement_failure) == (False, "")
    engine.advance(1)
    assert starved.placement_failure == "no offers from the cluster"


def test_waiting_costs_no_rounds_and_a_failed_task_is_parked_until_a_host_changes():
    engine = run([host("A", 1), host("B", 1)], big := task(cpu=2))
    engine.advance("24h")
    assert story(engine) == [(0, "acquire", None), (501, "acquire", None)]
    assert big.placement_failure == 'no offers from the cluster: {"insufficient_offer_resources":2}'

    engine.put_host(host("A", 2))
    engine.settle()
    assert (big.placement.hostname, big.placement_failure, big.deadline) == ("A", "", 86400 + 500)


def test_a_waiting_group_looks_again_on_whole_seconds():
    engine = run([], task())
    engine.advance(10.5)
    engine.put_host(host("A"))
    engine.advance(5)
    assert placed(engine) == [(11, "A", ("t",))]


def test_a_task_holds_a_host_while_it_hopes_for_its_preferred_one():
    engine = run([host("A"), host("B", 0)], hopeful := task(type="stateless", preferred_host="B"))
    engine.advance(100)
    assert (letters(engine.leases), engine.placements) == ("A", [])
    engine.advance(1)
    assert placed(engine) == [(101, "A", ("t",))]
    assert hopeful.rounds == 102


def test_a_task_moves_to_its_preferred_host_once_that_is_free():
    engine = Engine([host("A")])
    engine.put_host(host("B", 1), running=[blocker := task("blocker")])
    engine.submit(task(type="stateless", preferred_host="B"))
    engine.advance(30)
    engine.finish(blocker)
    engine.advance(1)
    assert (placed(engine), engine.leases) == ([(30, "B", ("t",))], [])


def test_the_preferred_host_deadline_counts_even_if_it_is_shorter():
    engine = run([], picky := task(preferred_host="B"))
    engine.advance(101)
    assert picky.placement_failure == "no offers from the cluster"


def test_a_task_without_a_preference_ends_the_lease_and_the_hopeful_one_retries():
    engine = run([host("A")], task("plain"), hopeful := task("hopeful", preferred_host="B"))
    assert (placed(engine), hopeful.placement) == ([(0, "A", ("plain",))], None)
    engine.advance(101)
    assert placed(engine)[1:] == [(101, "A", ("hopeful",))]


def test_a_task_is_final_with_another_that_ends_their_lease():
    engine = run([host("A")], task("home", type="stateless", preferred_host="A"), task("other", type="stateless"))
    assert story(engine) == [(0, "acquire", None), (0, "place", "A")]
    assert engine.placements[0].task_ids == ("home", "other")


def test_a_held_offer_is_not_filled_twice():
    profiles = {"batch": Profile(BatchStrategy(), max_rounds=3, deadline=500)}
    engine = run([host("A", 2)], *tasks(4), profiles=profiles)
    engine.advance(600)
    assert placed(engine) == [(2, "A", ("t0", "t1"))]


def test_a_tentative_place_does_not_count_against_its_own_task():
    alone = task(type="stateless", labels={"app": "web"}, constraint=Leaf("task", "app", "web", "<", 1))
    assert placed(run([host("A", 1)], alone)) == [(0, "A", ("t",))]


def test_with_no_round_limit_a_task_looks_until_its_deadline():
    engine = run([host("A")], task(type="daemon"), profiles={"daemon": Profile(MimirStrategy(), None, "1m")})
    engine.advance(100)
    assert placed(engine) == [(61, "A", ("t",))]


def test_a_daemon_has_one_round_and_zero_rounds_are_refused():
    assert story(run([host("A")], task(type="daemon"))) == [(0, "acquire", None), (0, "place", "A")]
    with pytest.raises(ValueError, match="or None for no limit; got 0"):
        Profile(BatchStrategy(), max_rounds=0, deadline=1)


def test_revocable_tasks_go_first_and_groups_keep_their_order():
    engine = run([host("A", 20, revocable_cpu=1)], task("c", 3), task("a", 1), task("d", 3), task("r", revocable=True))
    assert [placement.task_ids for placement in engine.placements] == [("r",), ("c", "d"), ("a",)]


def test_a_waiting_group_holds_up_no_other():
    assert placed(run([host("A")], task("huge", 99), task("small"))) == [(0, "A", ("small",))]


def test_the_engine_holds_ten_tasks_at_most():
    engine = run([host("A")], *tasks(10, 99), task("small"))
    engine.advance(600)
    assert placed(engine) == [(501, "A", ("small",))]


def test_a_newcomer_does_not_put_off_the_failure_of_a_starved_task():
    engine = run([], early := task("early"))
    engine.advance(400)
    engine.submit(late := task("late"))
    engine.advance(101)
    assert (early.placement_failure, late.placement_failure) == ("no offers from the cluster", "")


def test_revocable_cpu_is_a_pool_apart_and_memory_is_shared():
    revocable = tasks(3, 1, 100, prefix="r", revocable=True)
    ordinary = [task("fills-cpu", 2, 100), task("needs-cpu", 1), task("needs-memory", 0, 100)]
    run([host("A", 2, 300, revocable_cpu=2)], *revocable, *ordinary)
    assert letters(each.placement for each in [*revocable, *ordinary]) == "AA-A--"


def test_each_host_is_tallied_under_the_first_reason_that_applies():
    hosts = [host("A", 1), host("B", 0, gpu=1), host("C", gpu=1), host("D", labels={"peloton/exclusive": "db"})]
    engine = Engine([*hosts, host("E"), host("F")], Config(scarce_gpus=True))
    engine.acquire(ONE_CPU, 1)
    offers, tallies = engine.acquire(ONE_CPU, 1)
    assert letters(offers) == "E"
    reasons = "mismatch_status insufficient_offer_resources scarce_resources mismatch_constraints match"
    assert tallies == dict.fromkeys(reasons.split(), 1)


def test_an_exclusive_host_takes_tasks_that_name_its_label():
    invited = task(constraint=Leaf("host", "peloton/exclusive", "db", "==", 1))
    assert placed(run([host("A", labels={"peloton/exclusive": "db"})], invited)) == [(0, "A", ("t",))]


def test_all_hints_are_tried_first():
    engine = run(map(host, "ABCD"), task("x", preferred_host="D"), task("y", preferred_host="C"))
    assert placed(engine) == [(0, "D", ("x",)), (0, "C", ("y",))]


def test_spreading_tasks_see_the_hosts_in_the_order_of_the_seed():
    def order(seed):
        return letters(Engine(map(host, "ABCDEFGH"), seed=seed).acquire(Needs(spread=True), 8)[0])

    assert order(1) == order(1) != order(2)


def test_a_lease_keeps_others_off_until_it_lapses():
    engine = Engine([host("A")])
    engine.acquire(ONE_CPU, 1)
    engine.submit(task())
    engine.advance(400)
    assert placed(engine) == [(300, "A", ("t",))]


def test_a_held_offer_goes_with_its_host():
    engine = run([host("A"), host("B", 0)], hopeful := task(preferred_host="B"))
    engine.remove_host("A")
    engine.advance(101)
    assert (engine.leases, hopeful.placement) == ([], None)
    assert hopeful.placement_failure == 'no offers from the cluster: {"insufficient_offer_resources":1}'


def test_a_withdrawn_task_gives_back_its_offer():
    engine = run([host("A")], hopeful := task(preferred_host="B"))
    engine.finish(hopeful)
    engine.settle()
    assert engine.leases == []


@pytest.mark.parametrize("type_", ["batch", "stateless"])
def test_a_task_that_gets_none_of_the_offers_is_told_which_requirement_failed(type_):
    group = tasks(2, 2, ports=1, type=type_, preferred_host="B", constraint=Leaf("host", "hostname", "A", "==", 1))
    run([host("A", 3, ports=5)], *group).advance(101)
    assert group[1].placement_failure.splitlines() == [
        "failed to place task after timeout",
        "cpu >= 2 passed 0 times and failed 1 times",
        "ports >= 1 passed 1 times and failed 0 times",
        "host hostname=A == 1 passed 1 times and failed 0 times",
    ]


@pytest.mark.parametrize("error", [PluginError("down"), LostResponse()])
def test_a_failed_acquire_is_tried_again_after_a_second(error):
    engine = Engine([host("A")])
    engine.react("offers.acquire", times=2, raises=error)
    engine.submit(task())
    engine.advance(5)
    assert placed(engine) == [(2, "A", ("t",))]


def test_an_offer_source_that_stays_down_fails_the_task_until_it_is_back():
    engine = Engine([host("A")])
    outage = engine.react("offers.acquire", raises=PluginError("down"))
    engine.submit(unlucky := task(type="stateless"))
    engine.advance(100)
    assert unlucky.placement_failure == "failed to acquire host offers"
    outage.remove()
    engine.settle()
    assert placed(engine) == [(100, "A", ("t",))]


def test_a_reactor_may_choose_the_offers_but_cannot_overcommit_a_host():
    engine = Engine([host("A"), host("B", 1)])
    engine.react("offers.acquire", times=1, returns=[offer("B", 99)])
    engine.submit(*tasks(2))
    engine.advance(1)
    assert [(each.hostname, each.task_ids) for each in engine.placements] == [("B", ("t0",)), ("A", ("t1",))]


def test_a_failed_placement_leaks_no_lease_and_no_port():
    engine = Engine([host("A", ports=1)])
    engine.react("offers.place", times=1, raises=PluginError("agent gone"))
    engine.submit(unlucky := task(ports=1))
    engine.settle()
    assert (engine.leases, unlucky.placement_failure) == ([], "failed to place task on A: agent gone")
    engine.advance(1)
    assert engine.placements[0].ports == (31000,)


def test_a_placement_whose_answer_is_lost_is_not_made_twice():
    engine = Engine([host("A")])
    engine.react("offers.place", raises=LostResponse())
    engine.submit(task())
    engine.advance(100)
    assert len(engine.placements) == 1


def test_a_lease_whose_release_fails_lapses():
    engine = Engine([host("A"), host("B")])
    engine.react("offers.release", returns=False)
    engine.submit(*tasks(2))
    engine.advance(299)
    assert letters(engine.leases) == "B"
    engine.advance(1)
    assert engine.leases == []


def test_a_failed_assert_in_a_reactor_comes_out_and_the_work_is_not_lost():
    def doubt(action):
        raise AssertionError("not now")

    engine = Engine([host("A")])
    engine.react("offers.place", doubt, times=1)
    engine.submit(task())
    with pytest.raises(AssertionError, match="not now"):
        engine.settle()
    engine.settle()
    assert (len(engine.placements), engine.leases) == (1, [])


def test_a_strategy_that_invents_an_offer_is_named():
    class Dreamer(BatchStrategy):
        def place(self, tasks, offers):
            return [offer("Z")]

    with pytest.raises(TypeError, match=r"Dreamer\.place must return one of its offers"):
        run([host("A")], task(), profiles={"batch": Profile(Dreamer(), 1, 500)})


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Resources(cpu=0.5), "cpu must be a whole number from 0, got 0.5"),
        (lambda: task(ports=-1), "ports must be a whole number"),
        (lambda: task(type="service"), "'service' is not a valid TaskType"),
        (lambda: Leaf("host", "a", "b", "<=", 1), "the condition of a leaf"),
        (lambda: Config(task_dequeue_limit=0), "task_dequeue_limit must be a whole number from 1"),
        (lambda: Engine([host("A"), host("A")]), 'two hosts are named "A"'),
        (lambda: Engine().submit(task(), task()), 'there is a task "t" already'),
        (lambda: Engine().finish(task()), "neither waiting nor running"),
        (lambda: Engine().remove_host("A"), 'no host "A"'),
    ],
)
def test_bad_input_is_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
