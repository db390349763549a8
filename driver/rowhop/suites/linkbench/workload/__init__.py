"""What a LinkBench run calls, and when."""
