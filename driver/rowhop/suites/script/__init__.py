"""pgbench's scripts as a workload."""
