"""The `linkbench` command, which has the Java tool's flags, files and log lines."""
