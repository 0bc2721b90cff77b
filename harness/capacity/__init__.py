"""`kube-harness capacity`: how many more replicas fit, and how many more nodes are needed."""
