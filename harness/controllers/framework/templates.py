"""Naming and comparing pod templates."""

from __future__ import annotations

import json
import zlib

from harness.model.frozen import EMPTY, Json, derived

_DIGITS = str.maketrans("0123456789", "456789bcdf")  # As in real hashes, which can't spell a word.


def template_hash(template: Json, collisions: int = 0) -> str:
    """A hash that looks like the real one and differs from it, so templates are compared by content, never by hash."""
    return str(zlib.crc32(json.dumps([template, collisions], sort_keys=True).encode())).translate(_DIGITS)


@derived
def content_of(template: Json) -> Json:
    """What two equal templates have in common: neither the hash label nor empty metadata counts."""
    metadata = template.get("metadata") or EMPTY
    labels = {key: value for key, value in (metadata.get("labels") or EMPTY).items() if key != "pod-template-hash"}
    return {
        "metadata": {key: value for key, value in {**metadata, "labels": labels}.items() if value},
        "spec": template.get("spec"),
    }
