"""What an agent does for its node as a whole: its workers, its status, and evictions."""
