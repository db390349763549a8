"""What to call and when; the engine does the calling."""
