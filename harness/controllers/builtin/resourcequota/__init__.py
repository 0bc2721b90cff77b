"""ResourceQuotas: what a namespace uses, and the admission that keeps it within bounds."""
