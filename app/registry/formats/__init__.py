"""The stored formats, each a schema of its own that imports none of the model's classes."""
