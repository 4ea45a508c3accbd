"""`harness view`: saved and running runs, in the browser."""
