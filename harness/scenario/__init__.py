"""Scenario files: a cluster, steps and expectations, in YAML."""

from harness.scenario.definition import json_schema
from harness.scenario.scenario import Scenario, read_scenarios

__all__ = ["Scenario", "json_schema", "read_scenarios"]
