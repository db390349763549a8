"""The bounds of numbers that users give."""

SMALLEST = 1e-6
"""Of a rate, a time or a scale above zero. Far below it, due times overflow."""
