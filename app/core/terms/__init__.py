"""The kinds of term."""
