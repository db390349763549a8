"""Looks at what the requests do, off the timed path: their answers, effects and plans."""
