"""Options of a run, and the presets that set them."""
