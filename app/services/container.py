"""Everything that one server process runs on, opened and closed together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from anyio import to_thread

from app.registry.database import Database
from app.registry.jobs import JobStore
from app.registry.names import ModelId
from app.registry.repository import Repository
from app.services.allocator import tune_memory
from app.services.catalog import Catalog
from app.services.jobs import Jobs
from app.services.prediction import Served
from app.services.scratch import Budget, Scratch
from app.services.training import Trainer
from app.services.workers import Lane
from app.settings import Settings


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
