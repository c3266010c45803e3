"""Speed measurements. Each is a ratio to a baseline timed in the same run."""
