"""What a score leaves unsaid, worked out from the lines of a samples file."""
