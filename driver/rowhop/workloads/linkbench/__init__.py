"""LinkBench's request phase."""
