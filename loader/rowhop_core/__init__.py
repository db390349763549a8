"""What the loader and the driver both build on: errors, connections, progress and text files."""
