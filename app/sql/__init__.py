"""A model as one SELECT, for a warehouse to price a table with."""
