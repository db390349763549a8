"""LinkBench's load and request phases."""
