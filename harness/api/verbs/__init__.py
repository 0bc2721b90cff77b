"""The writes that are more than a create or an update: deletion, patches, scaling, binding and eviction."""
