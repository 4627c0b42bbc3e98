"""Compares a version with the rows that it prices, and with the version that would replace it."""
