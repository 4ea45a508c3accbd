"""A classical tracker that plays the shell game from its frames."""
