"""ResourceQuotas: what a namespace uses, and the admission that keeps it within bounds."""

from harness.controllers.builtin.resourcequota.controller import QuotaController

__all__ = ["QuotaController"]
