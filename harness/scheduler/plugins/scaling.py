"""Bringing raw scores into the range from 0 to 100."""

from __future__ import annotations

import numpy as np

from harness.scheduler.framework import Column, Mask


def share_of_highest(raw: Column, feasible: Mask) -> Column | int:
    """`100 * raw // highest`, where the highest is among the feasible nodes; 0 if the highest is 0."""
    highest = (raw * feasible).max()
    return np.floor(raw * 100 / highest) if highest else 0
