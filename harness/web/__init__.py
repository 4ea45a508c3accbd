"""The pages that the package serves."""
