"""The locations of Trailhound's data and cache directories."""

import os
from pathlib import Path

import platformdirs

from trailhound.errors import ConfigurationError


def get_data_directory() -> Path:
    """Return the directory of crawls and their records: `TRAILHOUND_HOME`, or the platform's default.

    If it does not exist, it is created with mode 0700. Raise ConfigurationError if that fails.
    """
    if configured_path := os.environ.get("TRAILHOUND_HOME"):
        directory = Path(configured_path).expanduser().absolute()
    else:
        directory = platformdirs.user_data_path("trailhound")
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigurationError(
            f"cannot use {directory} as the data directory ({error.strerror}); "
            "set TRAILHOUND_HOME to another path"
        ) from None
    return directory


def get_cache_directory() -> Path:
    """Return the directory for downloads, which all data directories share."""
    return platformdirs.user_cache_path("trailhound")
