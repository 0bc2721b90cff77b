"""StatefulSets: pods with an ordinal, a stable name and claims of their own."""
