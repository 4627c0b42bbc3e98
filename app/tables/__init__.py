"""From JSON and files to typed columns, by one set of rules."""
