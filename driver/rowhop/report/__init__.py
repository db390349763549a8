"""Turns a run's record into something to read."""
