"""Alembic's entry point. The caller has opened the transaction and holds the lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
