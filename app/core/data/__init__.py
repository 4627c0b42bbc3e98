"""The rows of a training: in blocks, read in passes, and described by feature."""
