"""The weighted R-MAT graph of the SSCA-style kernels."""
