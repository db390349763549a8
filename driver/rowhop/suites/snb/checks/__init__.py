"""Checks SNB's answers, and shows its plans."""
