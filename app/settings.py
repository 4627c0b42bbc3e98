"""Every setting, each also a variable named SLOPEWISE_<NAME>."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ByteSize,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from .core.errors import SlopewiseError
from .core.options import Limits
from .tables.options import TableLimits

MIB, GIB = 2**20, 2**30
LOOPBACK_NAMES = re.compile(r"localhost\.?|(::ffff:)?127(\.[0-9]{1,3}){3}|::1", re.IGNORECASE)


def _split(value: Any) -> Any:
    return (
        [item.strip() for item in value.split(",") if item.strip()]
        if isinstance(value, str)
        else value
    )


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SLOPEWISE_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65_535)
    workers: PositiveInt = 1
    database: str = Field("sqlite:///slopewise.db", repr=False)
    root_path: str = ""
    scheduler: str | None = None
    temp_dir: Path | None = None
    training_processes: PositiveInt = 1
    threads: PositiveInt | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    api_key: CommaList = Field([], repr=False)
    read_key: CommaList = Field([], repr=False)
    auth: Literal["on", "off"] = "on"
    cors_origins: CommaList = []

    max_body_bytes: ByteSize = ByteSize(64 * MIB)
    max_answer_bytes: ByteSize = ByteSize(256 * MIB)
    max_upload_bytes: ByteSize = ByteSize(TableLimits.unpacked_bytes)
    max_xlsx_bytes: ByteSize = ByteSize(TableLimits.xlsx_bytes)
    max_quantile_bytes: ByteSize = ByteSize(Limits.quantile_bytes)
    max_terms: PositiveInt = Limits.terms
    max_levels: PositiveInt = Limits.levels
    max_iterations: PositiveInt = Limits.iterations
    max_training_seconds: PositiveFloat = 3_600
    max_idle_seconds: PositiveFloat = 30
    max_trainings_waiting: int = Field(32, ge=0)
    max_held_memory_bytes: ByteSize = ByteSize(512 * MIB)
    max_held_disk_bytes: ByteSize = ByteSize(32 * GIB)
    max_loaded_bytes: ByteSize = ByteSize(256 * MIB)

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, port: Any) -> Any:
        """Kubernetes sets SLOPEWISE_PORT to the address of a Service that is named slopewise."""
        return cls.model_fields["port"].default if str(port).startswith("tcp://") else port

    @field_validator("root_path")
    @classmethod
    def _as_prefix(cls, path: str) -> str:
        return f"/{path.strip('/')}".rstrip("/")

    @classmethod
    def load(cls, **given: Any) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            name = f"SLOPEWISE_{str(first['loc'][0]).upper()}"
            raise SlopewiseError(f"{name} is not valid: {first['msg']}.") from None

    @property
    def has_keys(self) -> bool:
        return bool(self.api_key or self.read_key)

    @property
    def limits(self) -> Limits:
        quantile_bytes = int(self.max_quantile_bytes)
        return Limits(self.max_terms, self.max_iterations, quantile_bytes, self.max_levels)

    def table_limits(self, unpacked_bytes: int) -> TableLimits:
        return TableLimits(int(unpacked_bytes), int(self.max_xlsx_bytes))
