"""The rules of each kind of episode. No drawing, no prompt text."""
