"""Is B faster than A? Both sides at once, in short slices."""
