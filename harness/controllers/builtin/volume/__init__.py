"""Persistent volumes: binding claims, provisioning, reclaiming, and protecting what is in use."""

from harness.controllers.builtin.volume.attributes_classes import AttributesClassController
from harness.controllers.builtin.volume.claims import ClaimController
from harness.controllers.builtin.volume.ephemeral import EphemeralVolumeController
from harness.controllers.builtin.volume.volumes import VolumeController

__all__ = ["AttributesClassController", "ClaimController", "EphemeralVolumeController", "VolumeController"]
