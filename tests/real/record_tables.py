"""Record the Tables that kube-apiserver prints for tests/conformance/cases/tables.yaml.

REALKUBE_BIN=DIR python -m tests.real.record_tables
"""

import json
import re
import time
from datetime import UTC, datetime, timedelta

import yaml

from harness.core.clock import format_time
from tests.conformance.check_api.connection import Server
from tests.conformance.test_tables import ANSWERS, TABLE, summarize
from tests.real.realkube import RealKube


def with_times(manifest, now):
    def ago(match):
        return format_time(now - timedelta(minutes=int(match[1])))

    return json.loads(re.sub(r"(\d+)m ago", ago, json.dumps(manifest)))


def collection_of(kube, api_version, plural):
    root = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
    while (answer := kube.request("GET", root))[0] != 200:
        time.sleep(0.1)  # A new definition is not served at once.
    is_namespaced = next(each["namespaced"] for each in answer[1]["resources"] if each["name"] == plural)
    return f"{root}{'/namespaces/default' * is_namespaced}/{plural}"


def store(kube, collection, manifest):
    code, obj = kube.request("POST", collection, manifest)
    path = f"{collection}/{manifest['metadata']['name']}"
    if code == 201 and "status" in manifest:
        code, obj = kube.request("PATCH", f"{path}/status", manifest, "application/merge-patch+json")
    assert code < 300, obj
    obj["metadata"].pop("managedFields", None)
    return path, obj


def main():
    cases = yaml.safe_load(ANSWERS.with_name("tables.yaml").read_text())["objects"]
    lines = []
    with RealKube() as kube:
        for key, manifests in cases.items():
            api_version, kind, plural = key.rsplit("/", 2)
            collection = collection_of(kube, api_version, plural)
            for manifest in manifests:
                now = datetime.now(UTC)
                metadata = {"name": f"{kind.lower()}-{len(lines)}", **manifest.get("metadata", {})}
                typed = {**manifest, "apiVersion": api_version, "kind": kind, "metadata": metadata}
                path, obj = store(kube, collection, with_times(typed, now))
                table = summarize(Server(kube.kubeconfig).request("GET", path, headers=TABLE).body)
                lines.append(json.dumps({"path": path, "now": format_time(now), "table": table, "object": obj}))
    ANSWERS.write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
