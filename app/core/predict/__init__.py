"""From a fit and new rows to predictions."""
