"""Draws the built-in roles and bindings, `harness/api/access/roles.json`, from a real control plane.

python -m tests.real.draw_roles
"""

import json
import time
from pathlib import Path

from tests.real.realkube import RealKube

TABLE = Path(__file__).parents[2] / "harness/api/access/roles.json"
RBAC = "/apis/rbac.authorization.k8s.io/v1"
KINDS = ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")
KEPT_METADATA = ("name", "namespace", "labels", "annotations")


def wait_for_aggregation(kube):
    """`admin` is the last to be filled: it gathers `edit`, which gathers `view`."""
    for _ in range(300):
        admin, view = (kube.request("GET", f"{RBAC}/clusterroles/{name}")[1] for name in ("admin", "view"))
        if view.get("rules") and all(rule in (admin.get("rules") or ()) for rule in view["rules"]):
            return
        time.sleep(0.2)
    raise TimeoutError("the roles were not aggregated")


def draw(kube, kind):
    code, body = kube.request("GET", f"{RBAC}/{kind.lower()}s")
    assert code == 200, body
    for obj in body["items"]:
        yield obj | {"metadata": {key: value for key, value in obj["metadata"].items() if key in KEPT_METADATA}}


def main():
    with RealKube(controllers=True) as kube:
        wait_for_aggregation(kube)
        rows = {kind: [json.dumps(obj, separators=(",", ":")) for obj in draw(kube, kind)] for kind in KINDS}
    sections = [f'"{kind}":[\n' + ",\n".join(lines) + "\n]" for kind, lines in rows.items()]
    TABLE.write_text("{\n" + ",\n".join(sections) + "\n}\n")


if __name__ == "__main__":
    main()
