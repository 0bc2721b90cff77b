"""Uids and generated names, from the cluster's seed."""

from harness.core.runtime import Runtime

_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"  # No vowels, so that no suffix spells a word.
_LONGEST_PREFIX = 58


class Identities:
    def __init__(self, runtime: Runtime) -> None:
        self._uids = runtime.random("uids")
        self._names = runtime.random("names")

    def uid(self) -> str:
        digits = f"{self._uids.getrandbits(128):032x}"
        return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"

    def name(self, prefix: str) -> str:
        return prefix[:_LONGEST_PREFIX] + "".join(self._names.choices(_ALPHABET, k=5))
