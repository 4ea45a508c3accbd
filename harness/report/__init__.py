"""Results as tables, notes and plots."""
