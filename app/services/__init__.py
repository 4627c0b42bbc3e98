"""The use cases, which know no transport."""
