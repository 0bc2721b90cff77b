"""Uids and generated names, drawn from the cluster's seed."""

from __future__ import annotations

from typing import Any

from harness.core.runtime import Runtime

_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"  # No vowels, so that no suffix spells a word.
_LONGEST_PREFIX = 58


def format_uid(digits: str) -> str:
    """A version 4 UUID from 32 hexadecimal digits."""
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"


class UidGenerator:
    """The uids and the random ends of names of one cluster."""

    def __init__(self, runtime: Runtime) -> None:
        self._uids = runtime.random("uids")
        self._names = runtime.random("names")

    def uid(self) -> str:
        return format_uid(self._uids.randbytes(16).hex())

    def name(self, prefix: str) -> str:
        return prefix[:_LONGEST_PREFIX] + "".join(self._names.choices(_ALPHABET, k=5))

    def steer_clear_of(self, uid: str) -> None:
        """Start a new series of uids. Loaded objects may come from a cluster with the same seed."""
        self._uids.seed(f"{self.uid()}/{uid}")

    def save(self) -> tuple[Any, Any]:
        return self._uids.getstate(), self._names.getstate()

    def resume(self, saved: tuple[Any, Any]) -> None:
        self._uids.setstate(saved[0])
        self._names.setstate(saved[1])
