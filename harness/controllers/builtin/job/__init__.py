"""Jobs: run pods until enough have succeeded, or too many have failed."""
