"""The shipped tasks: YAML and Jinja only."""
