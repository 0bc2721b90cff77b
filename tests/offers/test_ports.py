import pytest

from harness.offers import NotEnoughPorts, Offer, PortRange, assign_ports, to_plugin_tasks
from tests.offers.helpers import offer, task, tasks


def test_an_inclusive_range_is_stored_half_open():
    ports = PortRange.inclusive(31000, 31006)
    assert (ports.begin, ports.end, ports.num_ports, len(ports)) == (31000, 31007, 7, 7)
    assert len(PortRange.inclusive(80, 80)) == len(PortRange.inclusive(65535, 65535)) == 1


def test_taking_ports_gives_the_lowest_or_all_that_remain():
    ports = PortRange.inclusive(31000, 31006)
    taken = [ports.take_ports(count) for count in (0, 3, 3, 3, 3)]
    assert taken == [[], [31000, 31001, 31002], [31003, 31004, 31005], [31006], []]
    assert ports.begin == ports.end == 31007


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: PortRange.inclusive(10, 5), "the last port, 5, is below the first, 10"),
        (lambda: PortRange(10, 5), "can't end at 5"),
        (lambda: PortRange.inclusive(1, 65536), "from 0 to 65535"),
        (lambda: PortRange(-1, 5), "from 0 to 65535"),
        (lambda: PortRange(1, 5).take_ports(-1), "negative"),
    ],
)
def test_nonsense_is_refused(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


def test_ports_are_assigned_in_ascending_order_across_ranges_and_the_offer_stays():
    host = Offer("A", ports=[PortRange.inclusive(32000, 32007), PortRange.inclusive(31000, 31001)])
    for _ in range(2):
        assert assign_ports(host, tasks(2, ports=3)) == [31000, 31001, 32000, 32001, 32002, 32003]
    host.available_port_ranges()[0].take_ports(2)
    assert host.available_port_ranges() == [PortRange(31000, 31002), PortRange(32000, 32008)]


def test_overlapping_ranges_give_each_port_once():
    host = Offer("A", ports=[PortRange(1, 5), PortRange(2, 3), PortRange(4, 7)])
    assert assign_ports(host, [task(ports=host.num_ports)]) == [1, 2, 3, 4, 5, 6]


def test_too_few_ports_is_an_error():
    with pytest.raises(NotEnoughPorts, match="the tasks need 6 ports, but A offers 4"):
        assign_ports(offer("A", ports=4), tasks(2, ports=3))


def test_plugin_tasks_are_the_same_objects_in_a_new_list():
    originals = tasks(2)
    converted = to_plugin_tasks(originals)
    assert converted is not originals
    assert all(one is other for one, other in zip(converted, originals, strict=True))


def test_a_users_own_offer_is_served_in_ascending_order_too():
    class OwnOffer:
        def available_port_ranges(self):
            return [PortRange.inclusive(32000, 32007), PortRange.inclusive(31000, 31001)]

    assert assign_ports(OwnOffer(), tasks(1, ports=3)) == [31000, 31001, 32000]
