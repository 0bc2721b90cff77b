"""`HostPool`: the source of offers. It knows the hosts, what runs on them, and who has leased or reserved which."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from harness.core.clock import seconds
from harness.core.loop import Timer
from harness.core.runtime import Runtime
from harness.offers.config import Config
from harness.offers.hosts import Host, Ledger, Resident
from harness.offers.tasks import Needs, Offer


@dataclass(slots=True)
class _Lease:
    offer: Offer
    lapse: Timer
    was_missed: bool = False
    """Somebody was turned away, so its end is news. Most leases end within their round, unseen."""


class HostPool:
    """The hosts of one engine, with their residents, leases and reservations."""

    def __init__(self, runtime: Runtime, config: Config) -> None:
        self.config = config
        self.hosts: dict[str, Host] = {}
        self.reservations: dict[str, str] = {}
        """The id of the task for which each reserved host is kept."""
        self._listeners: list[Callable[[], object]] = []
        self._loop = runtime.loop
        self._random = runtime.random("offers")
        self._ledgers = defaultdict[str, Ledger](Ledger)
        self._leases: dict[str, _Lease] = {}
        self._serials = count(1)
        self._sorted_names: list[str] | None = None

    @property
    def leases(self) -> list[Offer]:
        return [lease.offer for lease in self._leases.values()]

    @property
    def names(self) -> Sequence[str]:
        if self._sorted_names is None:
            self._sorted_names = sorted(self.hosts)
        return self._sorted_names

    def watch(self, listener: Callable[[], object]) -> None:
        """Call `listener` whenever a task that found no host might find one now."""
        self._listeners.append(listener)

    def put_host(self, host: Host) -> None:
        if host.hostname not in self.hosts:
            self._sorted_names = None
        self.hosts[host.hostname] = host
        self._announce()

    def remove_host(self, hostname: str) -> None:
        del self.hosts[hostname]
        self._sorted_names = None
        self.reservations.pop(hostname, None)
        self._revoke(hostname)

    def occupy(self, hostname: str, resident: Resident) -> None:
        if self._ledgers[hostname].put(resident):
            self._announce()

    def vacate(self, hostname: str, task_id: str) -> None:
        if self._ledgers[hostname].remove(task_id):
            self._announce()

    def free_on(self, hostname: str, needs: Needs) -> Offer:
        """What the host has left for such tasks, leased or not."""
        return self._ledgers[hostname].free_on(self.hosts[hostname], needs.revocable)

    def acquire(self, needs: Needs, max_hosts: int, hints: Sequence[str] = ()) -> tuple[list[Offer], Counter[str]]:
        """Lease up to `max_hosts` matching hosts. Also returns the tally of the hosts that were tried."""
        offers: list[Offer] = []
        tallies = Counter[str]()
        for hostname in self._search_order(needs, hints):
            if len(offers) >= max_hosts:
                break
            verdict = "mismatch_status" if self.is_taken(hostname) else self.judge(hostname, needs)
            tallies[verdict] += 1
            if verdict == "match":
                offers.append(self.lease_host(hostname, needs))
        return offers, tallies

    def judge(self, hostname: str, needs: Needs) -> str:
        """The tally under which a host falls, if it is neither leased nor reserved."""
        host = self.hosts[hostname]
        free = self.free_on(hostname, needs)
        if not needs.fit(free.resources, free.num_ports):
            return "insufficient_offer_resources"
        if self.config.scarce_gpus and host.resources.gpu and not needs.resources.gpu:
            return "scarce_resources"
        return "match" if host.welcomes(needs, free.tasks) else "mismatch_constraints"

    def is_taken(self, hostname: str) -> bool:
        return self.is_leased(hostname) or hostname in self.reservations

    def is_leased(self, hostname: str) -> bool:
        """If it is, its release will count as a change."""
        lease = self._leases.get(hostname)
        if lease is not None:
            lease.was_missed = True
        return lease is not None

    def lease_host(self, hostname: str, needs: Needs) -> Offer:
        return self.lease(replace(self.free_on(hostname, needs), id=f"offer-{next(self._serials)}"))

    def lease(self, offer: Offer) -> Offer:
        lapse = self._loop.call_later(seconds(self.config.lease_duration), lambda: self._revoke(offer.hostname))
        self._leases[offer.hostname] = _Lease(offer, lapse)
        return offer

    def is_live(self, offer: Offer) -> bool:
        lease = self._leases.get(offer.hostname)
        return lease is not None and lease.offer is offer

    def refresh(self, offer: Offer, needs: Needs) -> bool:
        """Bring a held offer up to date, as its host may have changed. False if it is of no more use."""
        if not self.is_live(offer) or not self.hosts[offer.hostname].welcomes(needs, None):
            return False
        free = self.free_on(offer.hostname, needs)
        offer.resources = free.resources
        offer.labels = free.labels
        offer.tasks = free.tasks
        offer.ports = free.available_port_ranges()
        return True

    def release(self, offer: Offer) -> None:
        if self.is_live(offer):
            lease = self._leases.pop(offer.hostname)
            lease.lapse.cancel()
            if lease.was_missed:
                self._announce()

    def unreserve(self, hostname: str) -> None:
        del self.reservations[hostname]
        self._announce()

    def _announce(self) -> None:
        for listener in self._listeners:
            listener()

    def _revoke(self, hostname: str) -> None:
        if (lease := self._leases.pop(hostname, None)) is not None:
            lease.lapse.cancel()
        self._announce()

    def _search_order(self, needs: Needs, hints: Sequence[str]) -> Iterator[str]:
        hinted = dict.fromkeys(name for name in hints if name in self.hosts)
        yield from hinted
        names = self._random.sample(self.names, len(self.names)) if needs.spread else self.names
        yield from (name for name in names if name not in hinted)
