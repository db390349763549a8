"""LinkBench's properties, mapped onto the kit's own models."""
