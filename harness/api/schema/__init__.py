"""What the fields of each kind are: one description for built-in kinds and for custom resources."""

from harness.api.schema.node import ANY, Schema
from harness.api.schema.structural import custom_schema
from harness.api.schema.table import ProtobufFields, named_schema, protobuf_fields, schema_of

__all__ = ["ANY", "ProtobufFields", "Schema", "custom_schema", "named_schema", "protobuf_fields", "schema_of"]
