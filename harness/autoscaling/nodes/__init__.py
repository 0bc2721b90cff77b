"""The node autoscaler, which follows the documented rules and the default flags of the Cluster Autoscaler."""
