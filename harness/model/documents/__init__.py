"""Reading YAML and JSON as people save them, with the values that kubectl would read."""

from harness.model.documents.document import Document, parse_documents
from harness.model.documents.encoding import decode_text, read_text
from harness.model.documents.yaml_reader import FieldPath

__all__ = ["Document", "FieldPath", "decode_text", "parse_documents", "read_text"]
