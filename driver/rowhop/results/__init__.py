"""Latency histograms and the run folder."""
