"""The provision evaluator: pod manifests become systemd units and files. It knows nothing of Kubernetes."""
