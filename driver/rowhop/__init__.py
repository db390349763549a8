"""A social-graph benchmark kit for PostgreSQL."""
