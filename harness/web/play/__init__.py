"""`harness play`: a person as one more model."""
