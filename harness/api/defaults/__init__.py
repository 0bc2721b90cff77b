"""The defaults of the built-in kinds, by the name of the struct that they belong to.

A default is a mapping of constants for absent fields, or a rule that changes the struct's fields in place. Both run
after the struct's own fields were decoded and defaulted, so what they add must be complete and frozen.
"""

from harness.api.defaults import cluster, disabled, pods, services, storage, workloads
from harness.api.defaults.common import Rule
from harness.model.frozen import Json

FIELD_DEFAULTS = {("core.v1.Pod", "spec"): pods.default_spec_of_pod}
"""For a struct that gets more defaults in one place than elsewhere."""


def defaults_of(struct: str) -> list[Json | Rule]:
    families = (pods, workloads, services, storage, cluster, disabled)
    return [default for family in families for default in family.DEFAULTS.get(struct, ())]


__all__ = ["FIELD_DEFAULTS", "defaults_of"]
