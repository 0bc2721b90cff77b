"""`kubectl get` shows the columns and cells that were recorded from kube-apiserver."""

import json
import re
from datetime import datetime
from pathlib import Path

import pytest

from harness import Cluster

ANSWERS = Path(__file__).parent / "cases" / "tables.answers.json"
TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}
RECORDS = json.loads(ANSWERS.read_text())


def summarize(table):
    """Each column with its cell. An age of a few seconds says only how long the recording took."""
    [row] = table["rows"]
    cells = [re.sub(r"^\ds$", "0s", cell) if isinstance(cell, str) else cell for cell in row["cells"]]
    columns = [[column[key] for key in ("name", "type", "format", "priority")] for column in table["columnDefinitions"]]
    return [[*column, cell] for column, cell in zip(columns, cells, strict=True)]


@pytest.mark.filterwarnings("ignore::harness.NotSimulatedWarning")
@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record["object"]["metadata"]["name"])
def test_an_object_is_printed_as_by_the_real_server(record):
    definitions = [each["object"] for each in RECORDS if each["object"]["kind"] == "CustomResourceDefinition"]
    with Cluster(
        start=datetime.fromisoformat(record["now"]), auto_settle=False, admission={"-ServiceAccount"}
    ) as cluster:
        cluster.load(definitions)
        cluster.load(record["object"])
        api = cluster.client()
        response = api.rest_client.pool_manager.request("GET", api.configuration.host + record["path"], headers=TABLE)
    assert summarize(json.loads(response.data)) == record["table"]
