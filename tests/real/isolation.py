"""A network namespace with no way out, for real programs that would otherwise dial the addresses of a cluster."""

import os
import subprocess
import sys

NODE_IP = "192.0.2.10"


def isolate() -> None:
    """Restart this program in a new network namespace that has only a loopback device."""
    if os.environ.get("REALKUBELET_ISOLATED") != "1":
        os.execvpe(
            "unshare",
            ["unshare", "--net", sys.executable, *sys.orig_argv[1:]],
            {**os.environ, "REALKUBELET_ISOLATED": "1"},
        )
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["ip", "address", "replace", f"{NODE_IP}/32", "dev", "lo"], check=True)
