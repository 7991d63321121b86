"""Settings, each read from an environment variable such as ALPHATREE_DATABASE_URL."""

import re
from functools import cached_property
from typing import Annotated, Literal

import psutil
from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy.exc import ArgumentError

from alphatree_engine.compute.container import memory_limits
from alphatree_service.database.connections import parse_url
from alphatree_service.tables import Limits

Keys = Annotated[list[SecretStr], NoDecode]
GIB = 2**30


def memory_limit() -> int:
    """The container's memory, or else the machine's."""
    return min([psutil.virtual_memory().total, *memory_limits().values()])


class Config(BaseSettings):
    """A size is a number of bytes, or has a unit: `500MB`, `2GiB`."""

    model_config = SettingsConfigDict(env_prefix="ALPHATREE_", env_ignore_empty=True, hide_input_in_errors=True)

    database_url: str = Field("sqlite:///alphatree.db", repr=False)
    api_keys: Keys = Field([], description="Bearer keys with full access, separated by commas.")
    predict_keys: Keys = Field([], description="Bearer keys that may only predict.")
    alias_keys: Keys = Field([], description="Keys that may only predict with an alias, as `ALIAS=KEY`.")
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="`info` logs each request. `debug` adds the messages of exceptions, which can quote rows."
    )
    client_seconds: float = Field(20, ge=0.1, le=60, description="How long a client may leave its connection silent.")
    cache_bytes: ByteSize = Field(
        default_factory=lambda: ByteSize(memory_limit() // 16), description="Trees that one process keeps in memory."
    )

    jobs: PositiveInt = Field(2, description="Trees that one worker grows at once. Give all workers the same value.")
    job_memory: ByteSize = Field(default_factory=lambda: ByteSize(memory_limit() // 2))
    job_seconds: PositiveFloat = 6 * 3600
    shared_cells: PositiveInt = Field(5_000_000, description="Rows × features a core, from which workers share a tree.")
    max_queued_jobs: PositiveInt = 1000
    lease_seconds: float = Field(
        30, ge=2, description="How long a worker may be silent before its jobs are taken over."
    )
    helpers: PositiveInt = Field(2, description="Processes for large or risky files, pruning and exports.")
    helper_seconds: PositiveFloat = Field(1800, description="The time limit of one request in such a process.")

    max_upload_bytes: ByteSize = ByteSize(2 * GIB)
    max_inflated_bytes: ByteSize = ByteSize(Limits.inflated_bytes)
    max_json_bytes: ByteSize = ByteSize(Limits.json_bytes)
    max_rows: PositiveInt = Limits.rows
    max_columns: PositiveInt = Limits.columns
    max_cells: PositiveInt = Limits.cells
    max_classes: PositiveInt = 10_000
    max_folds: PositiveInt = 1000
    max_nodes_listed: PositiveInt = 100_000
    max_nodes_drawn: PositiveInt = 2000

    @field_validator("api_keys", "predict_keys", "alias_keys", mode="before")
    @classmethod
    def _split_keys(cls, keys: object) -> object:
        return [key.strip() for key in keys.split(",") if key.strip()] if isinstance(keys, str) else keys

    @field_validator("alias_keys")
    @classmethod
    def _name_aliases(cls, pairs: list[SecretStr]) -> list[SecretStr]:
        if not all(re.fullmatch(r"[\w.-]+=[^=\s].*", pair.get_secret_value()) for pair in pairs):
            raise ValueError("write each as ALIAS=KEY, and repeat a key to give it further aliases")
        return pairs

    @field_validator("log_level", mode="before")
    @classmethod
    def _any_case(cls, level: str) -> str:
        return level.lower()

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, url: str) -> str:
        try:
            parse_url(url)
        except ArgumentError:
            raise ValueError("this is not a URL, such as sqlite:///alphatree.db") from None
        return url

    @cached_property
    def limits(self) -> Limits:
        return Limits(self.max_inflated_bytes, self.max_json_bytes, self.max_rows, self.max_columns, self.max_cells)
