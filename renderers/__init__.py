"""State in, pixels out."""
