"""Everything that one server process runs on, opened and closed together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from anyio import to_thread

from ..registry.database import Database
from ..registry.jobs import JobStore
from ..registry.names import ModelId
from ..registry.repository import Repository
from ..settings import Settings
from .allocator import tune_memory
from .catalog import Catalog
from .jobs import Jobs
from .prediction import Served
from .scratch import Budget, Scratch
from .training import Trainer
from .workers import Lane


@dataclass(frozen=True)
class Services:
    settings: Settings
    catalog: Catalog
    trainer: Trainer
    jobs: Jobs
    batches: Lane
    scratch: Scratch
    memory: Budget
    disk: Budget

    async def served(self, model: ModelId) -> Served:
        return self.catalog.peek(model) or await to_thread.run_sync(self.catalog.load, model)


@asynccontextmanager
async def open_services(settings: Settings) -> AsyncIterator[Services]:
    tune_memory()
    async with AsyncExitStack() as stack:
        database = Database(settings.database)
        stack.callback(database.close)
        scratch = Scratch(settings.temp_dir)
        stack.callback(scratch.close)
        catalog = Catalog(Repository(database), settings.max_loaded_bytes)
        stack.callback(catalog.close)
        trainer = Trainer(catalog, settings)
        jobs = Jobs(JobStore(database), trainer)
        stack.push_async_callback(jobs.close)
        yield Services(
            settings,
            catalog,
            trainer,
            jobs,
            Lane("request", 2, settings.max_training_seconds),
            scratch,
            Budget(settings.max_held_memory_bytes, "request bodies in memory"),
            Budget(settings.max_held_disk_bytes, "uploads on disk"),
        )
