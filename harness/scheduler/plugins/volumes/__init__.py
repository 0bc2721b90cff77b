"""The plugins that are about a pod's volumes."""
