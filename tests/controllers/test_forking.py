"""What becomes of a user's controller in a fork."""

import threading
from collections import deque
from dataclasses import dataclass, field

import pytest

from harness import Controller, make


class Notes(Controller):
    """Appends each name to the list that `find` picks from its state."""

    kind = "ConfigMap"

    def __init__(self, state, find=lambda state: state):
        self.state = state
        self.find = find

    def wants(self, old, new):
        return new.name != "kube-root-ca.crt"

    def reconcile(self, obj):
        self.find(self.state).append(obj.name)
        self.api.patch(obj, {"data": {"seen": ",".join(dict.fromkeys(self.find(self.state)))}})


@dataclass
class Helper:
    names: list = field(default_factory=list)
    lock: object = field(default_factory=threading.Lock)


def cyclic():
    state = {"names": []}
    state["self"] = state
    return state


def seen_in_a_fork(cluster):
    twin = cluster.fork()
    twin.apply(make.config_map("new"))
    twin.settle()
    return twin.get("ConfigMap", "new").get("data", {}).get("seen")


@pytest.mark.parametrize(
    ("state", "find"),
    [
        (list, lambda state: state),
        (deque, lambda state: state),
        (lambda: {"a": ([],)}, lambda state: state["a"][0]),
        (Helper, lambda state: state.names),
        (cyclic, lambda state: state["self"]["names"]),
    ],
)
def test_a_fork_has_the_controllers_state_and_shares_none_of_it(cluster, state, find):
    cluster.install(notes := Notes(state(), find))
    cluster.apply(make.config_map("old"))
    cluster.settle()
    cluster.delete("ConfigMap", "old")

    assert seen_in_a_fork(cluster) == "old,new"
    assert set(find(notes.state)) == {"old"}


def test_slots_and_bound_methods_follow_the_copy(cluster):
    class Slotted(Notes):
        __slots__ = ("names",)

        def __init__(self):
            self.names = []
            super().__init__(None, self.own_names)

        def own_names(self, state):
            return self.names

    cluster.install(notes := Slotted())
    assert (seen_in_a_fork(cluster), notes.names) == ("new", [])


def test_a_cluster_and_an_event_are_shared(cluster):
    notes = Notes([])
    notes.handles = {"cluster": cluster, "done": threading.Event()}
    cluster.install(notes)

    twin = notes.fork()
    assert twin.handles == notes.handles
    assert twin.handles is not notes.handles


def test_what_cannot_be_copied_is_shared_with_a_warning(cluster):
    notes = Notes([])
    notes.numbers = (number for number in range(3))
    cluster.install(notes)
    with pytest.warns(RuntimeWarning, match=r"Notes.numbers can't be copied .*generator.*a method fork\(self\)"):
        cluster.fork()


@pytest.mark.parametrize(("twin", "seen"), [(lambda: Notes(["fresh"]), "fresh,new"), (lambda: None, None)])
def test_a_controller_may_fork_in_its_own_way(cluster, twin, seen):
    class Own(Notes):
        def fork(self):
            return twin()

    cluster.install(Own([]))
    assert seen_in_a_fork(cluster) == seen
