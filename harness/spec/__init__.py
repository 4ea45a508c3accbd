"""Task files: finding, loading and checking them."""
