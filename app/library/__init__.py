"""Fitting and predicting in the caller's own process, on frames and arrays."""
