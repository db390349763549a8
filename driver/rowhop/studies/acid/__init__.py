"""The ACID tests of the LDBC SNB specification, on a small graph of their own."""
