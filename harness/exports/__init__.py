"""Runs and tasks in other tools' formats."""
