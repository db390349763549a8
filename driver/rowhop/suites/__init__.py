"""The benchmarks, each in a package of its own, and the registry that finds them by name."""
