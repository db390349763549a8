"""The load of LDBC SNB Datagen output."""
