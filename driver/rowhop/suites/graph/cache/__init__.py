"""The optional Redis tier in front of the traversals and the kernels. Only --cache imports it."""
