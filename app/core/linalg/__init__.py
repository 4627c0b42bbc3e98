"""Matrices, with no knowledge of what their columns mean."""
