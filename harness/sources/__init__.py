"""Where a task's documents and their media come from."""
