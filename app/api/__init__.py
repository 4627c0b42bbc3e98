"""HTTP: routes, schemas, guards, and which status each error has."""
