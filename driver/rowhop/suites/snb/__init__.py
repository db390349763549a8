"""The workload derived from LDBC SNB Interactive v1."""
