"""The weighted graph of the SSCA-style kernels: R-MAT, or an edge list of the user's."""
