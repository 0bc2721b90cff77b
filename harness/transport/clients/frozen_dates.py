"""Keeps the clients able to read times while `freeze_time` has replaced the classes of `datetime`."""

import datetime
from types import ModuleType
from typing import Any


class _CurrentTypes(dict[str, Any]):
    def __getitem__(self, name: str) -> Any:
        return getattr(datetime, name) if name in ("date", "datetime") else super().__getitem__(name)


def intercept(api_client: ModuleType) -> None:
    """A client notes the classes at import, and later compares them with those that the module has by then."""
    client = api_client.ApiClient
    client.NATIVE_TYPES_MAPPING = _CurrentTypes(client.NATIVE_TYPES_MAPPING)
