"""What columns are: their roles, their types, and the way that they are written."""
