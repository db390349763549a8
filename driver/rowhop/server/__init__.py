"""The private PostgreSQL, and what a run records about any server."""
