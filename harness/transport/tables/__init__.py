"""The columns that `kubectl get` prints, for each kind."""

from harness.transport.tables import cluster, network, pods, storage, workloads
from harness.transport.tables.columns import CREATED_AT, NAME, Column, Row
from harness.transport.tables.custom import printer_columns

__all__ = ["Column", "Row", "built_in_columns", "printer_columns"]

_BY_KIND = {"Pod": pods.COLUMNS, **workloads.COLUMNS, **network.COLUMNS, **storage.COLUMNS, **cluster.COLUMNS}


def built_in_columns(kind: str) -> tuple[Column, ...]:
    return _BY_KIND.get(kind, (NAME, CREATED_AT))
