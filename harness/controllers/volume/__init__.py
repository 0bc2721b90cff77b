"""Persistent volumes: binding claims, provisioning, reclaiming, and protecting what is in use."""

from harness.controllers.volume.attributes_classes import AttributesClassController
from harness.controllers.volume.claims import ClaimController
from harness.controllers.volume.ephemeral import EphemeralVolumeController
from harness.controllers.volume.volumes import VolumeController

__all__ = ["AttributesClassController", "ClaimController", "EphemeralVolumeController", "VolumeController"]
