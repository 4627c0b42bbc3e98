"""Everything that one server process runs on, opened and closed together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from anyio import CapacityLimiter

from ..registry.database import Database
from ..registry.jobs import JobStore
from ..registry.names import ModelId
from ..registry.repository import Repository
from ..registry.traffic import TrafficStore
from ..settings import Settings
from .allocator import tune_memory
from .catalog import Catalog
from .cores import use_threads
from .database_threads import DatabaseThreads
from .jobs import Jobs
from .prediction import Served
from .scratch import SMALL_BYTES, Budget, Scratch
from .traffic import Report, Traffic
from .training import Trainer
from .workers import Employer, Lane


@dataclass(frozen=True)
class Services:
    settings: Settings
    catalog: Catalog
    trainer: Trainer
    jobs: Jobs
    traffic: Traffic
    reads: DatabaseThreads
    writes: DatabaseThreads
    threads: CapacityLimiter
    """For answers that are built in this process. They share one core, so more would not help."""
    batches: Lane
    passing_lane: Lane
    scratch: Scratch
    memory: Budget
    disk: Budget

    async def served(self, model: ModelId) -> Served:
        return self.catalog.peek(model) or await self.reads.run(self.catalog.load, model)

    def lane_for(self, body_bytes: int) -> Lane:
        """A small request does not wait behind large ones."""
        passes = body_bytes <= SMALL_BYTES and self.batches.is_full
        return self.passing_lane if passes else self.batches


@asynccontextmanager
async def open_services(settings: Settings, report: Report) -> AsyncIterator[Services]:
    tune_memory()
    async with AsyncExitStack() as stack:
        database = Database(settings.database)
        stack.callback(database.close)
        scratch = Scratch(settings.temp_dir)
        stack.callback(scratch.close)
        catalog = Catalog(Repository(database), settings.max_loaded_bytes)
        stack.callback(catalog.close)
        traffic = Traffic(TrafficStore(database), report)
        stack.push_async_callback(traffic.close)
        employer = Employer.of(use_threads(settings.threads), scratch.folder)
        # With those of the jobs, the catalog and the traffic, these fill the pool's 15 connections.
        reads, writes = DatabaseThreads(6), DatabaseThreads(4)
        trainer = Trainer(catalog, writes, settings, employer)
        jobs = Jobs(JobStore(database), trainer, writes)
        stack.push_async_callback(jobs.close)
        yield Services(
            settings,
            catalog,
            trainer,
            jobs,
            traffic,
            reads,
            writes,
            CapacityLimiter(4),
            Lane("request", 2, settings.max_training_seconds, employer),
            Lane("request", 1, settings.max_training_seconds, employer),
            scratch,
            Budget(settings.max_held_memory_bytes, "bodies and answers in memory", SMALL_BYTES),
            Budget(settings.max_held_disk_bytes, "bodies and answers on disk", SMALL_BYTES),
        )
