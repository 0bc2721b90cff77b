import pytest

from harness.offers import And, BatchStrategy, Leaf, MimirStrategy, Or, Resources
from tests.offers.helpers import letters, offer, task, tasks

ALONE = Leaf("task", "app", "web", "<", 1)
WEB = {"app": "web"}


def batch(tasks, *offers):
    return letters(BatchStrategy().place(tasks, offers))


def mimir(tasks, *offers):
    return letters(MimirStrategy().place(tasks, offers))


def test_packing_fills_one_host_after_another():
    assert batch(tasks(5, 2), offer("A", 5), offer("B", 4), offer("C", 8)) == "AABBC"


def test_packing_never_goes_back():
    assert batch([task("a", 2), task("b", 2), task("c", 1)], offer("A", 3), offer("B", 8)) == "ABB"


def test_packing_counts_ports():
    assert batch(tasks(5, ports=3), offer("A", ports=10), offer("B", ports=4)) == "AAAB-"


def test_spreading_gives_each_host_one_task():
    assert batch(tasks(5, 2, spread=True), offer("A", 5), offer("B", 4), offer("C", 8)) == "ABC--"


def test_a_spreading_task_must_fit():
    assert batch(tasks(2, 2, spread=True), offer("A", 1), offer("B", 4)) == "B-"


def test_batch_counts_the_tasks_that_it_has_just_placed():
    assert batch(tasks(3, labels=WEB, constraint=ALONE), offer("A"), offer("B")) == "AB-"


def test_batch_serves_preferred_hosts_first_if_they_fit():
    group = [task("a"), task("b", preferred_host="A"), task("c", preferred_host="A"), task("d", preferred_host="Z")]
    assert batch(group, offer("A", 1), offer("B")) == "BABB"


@pytest.mark.parametrize(
    ("b", "expected"),
    [((8, 800, 100), "ABAB"), ((8, 900, 100), "BABA"), ((2, 800, 500), "BBAA"), ((9, 800, 100), "BABA")],
)
def test_mimir_takes_the_most_free_disk_then_memory_then_cpu(b, expected):
    assert mimir(tasks(4, 1, 100, 10), offer("A", 8, 800, 100), offer("B", *b)) == expected


def test_mimir_puts_the_preferred_host_first():
    assert mimir(tasks(2, 1, 100, 10, preferred_host="B"), offer("A", 8, 800, 500), offer("B", 1, 800, 100)) == "BA"


def test_mimir_counts_the_tasks_that_it_has_just_placed():
    group = tasks(3, 1, 100, 10, labels=WEB, constraint=ALONE)
    assert mimir(group, offer("A", 8, 800, 500), offer("B", 8, 800, 100)) == "AB-"


def test_only_mimir_is_capped_by_the_offer_limit():
    assert (BatchStrategy().max_hosts(tasks(5), 3), MimirStrategy().max_hosts(tasks(5), 3)) == (5, 3)


@pytest.mark.parametrize(
    ("constraint", "expected"),
    [
        (Leaf("host", "hostname", "C", "==", 1), "C"),
        (Leaf("host", "rack", "1", "<", 1), "C"),
        (Leaf("task", "app", "web", ">", 0), "B"),
        (And(Leaf("host", "rack", "1", "==", 1), Leaf("task", "app", "web", "==", 1)), "B"),
        (Or(Leaf("host", "rack", "2", "==", 1), Leaf("host", "hostname", "C", ">", 0)), "C"),
        (Or(), "-"),
    ],
)
def test_constraints_count_labels(constraint, expected):
    rack = {"rack": "1"}
    offers = offer("A", labels=rack), offer("B", labels=rack, tasks=[task(labels=WEB)]), offer("C")
    assert batch([task(constraint=constraint)], *offers) == mimir([task(constraint=constraint)], *offers) == expected


def test_a_task_says_what_would_be_left():
    assert task(cpu=2, ports=1).fits(Resources(cpu=5, gpu=1), 3) == (Resources(cpu=3, gpu=1), 2)
    assert task(cpu=2, ports=4).fits(Resources(cpu=5), 3) is None
    assert task(gpu=1).fits(Resources(cpu=5), 3) is None
