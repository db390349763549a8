"""What an SNB run calls, and when."""
