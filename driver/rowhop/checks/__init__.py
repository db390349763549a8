"""Checks of answers and of stored data."""
