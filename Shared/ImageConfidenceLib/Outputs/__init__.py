"""The nodes that results are written to."""
