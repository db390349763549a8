"""Runs any workload from several processes and times every call."""
