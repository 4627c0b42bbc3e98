"""Alembic's entry point. The caller has opened the transaction and holds the lock."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
