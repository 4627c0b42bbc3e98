"""Opens each kind of file, and each shape of JSON, as a table."""
