"""Making a dump of a real cluster run: placeholders for the objects that it lacks, and stand-ins for missing owners."""
