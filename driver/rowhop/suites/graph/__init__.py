"""Read-only workloads that start at a vertex: the traversals and the SSCA-style kernels."""
