"""The controllers of kube-controller-manager, with a module or a folder for each. `registry` lists them."""
