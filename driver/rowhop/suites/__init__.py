"""The benchmarks, each in a package of its own."""
