"""The shell game as pure data: who is where, and when."""
