"""Pictures of puzzle boards."""
