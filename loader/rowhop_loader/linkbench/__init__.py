"""LinkBench's load phase: a seeded graph, generated as it is copied."""
