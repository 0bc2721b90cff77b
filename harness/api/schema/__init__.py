"""What the fields of each kind are, for built-in kinds and custom resources alike, and reading a request by them."""

from harness.api.schema.decoding import UnreadableField, decode
from harness.api.schema.node import ANY, Schema
from harness.api.schema.pruning import decode_custom
from harness.api.schema.structural import custom_schema
from harness.api.schema.table import (
    ProtobufFields,
    declared_type,
    named_schema,
    protobuf_fields,
    schema_of,
    type_name_of,
)
from harness.api.schema.unknown import UnknownField

__all__ = [
    "ANY",
    "ProtobufFields",
    "Schema",
    "UnknownField",
    "UnreadableField",
    "custom_schema",
    "declared_type",
    "decode",
    "decode_custom",
    "named_schema",
    "protobuf_fields",
    "schema_of",
    "type_name_of",
]
