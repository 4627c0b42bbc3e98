"""Where models are kept: one repository, on SQLite or PostgreSQL."""
