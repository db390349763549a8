"""Takes an empty database to a loaded one, and back to the loaded state."""
