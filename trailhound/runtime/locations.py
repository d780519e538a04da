"""Locates the task queue, the server directories and the Temporal configuration. Imports no SDK."""

import hashlib
import os
from pathlib import Path

import platformdirs

from trailhound.paths import get_data_directory

DEFAULT_TASK_QUEUE = "trailhound"


def get_task_queue() -> str:
    """Return TEMPORAL_TASK_QUEUE, or the default task queue."""
    return os.environ.get("TEMPORAL_TASK_QUEUE") or DEFAULT_TASK_QUEUE


def get_crawl_server_directory(crawl_id: str) -> Path:
    """Return the directory of a crawl's own server. With a shared server, one start would resume others."""
    return get_data_directory() / "servers" / hashlib.sha256(crawl_id.encode()).hexdigest()[:16]


def get_shared_server_directory() -> Path:
    """Return the directory of the server that `trailhound serve` runs."""
    return get_data_directory() / "servers" / "serve"


def has_temporal_config() -> bool:
    """Return whether a Temporal variable or configuration file exists, without importing the slow SDK."""
    directories = (platformdirs.user_config_path("temporalio"), Path.home() / ".config" / "temporalio")
    has_variable = any(os.environ.get(f"TEMPORAL_{name}") for name in ("ADDRESS", "PROFILE", "CONFIG_FILE"))
    return has_variable or any((directory / "temporal.toml").exists() for directory in directories)
