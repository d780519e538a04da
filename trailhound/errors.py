"""Trailhound's exception hierarchy. Every message is written for the user.

Workflow histories contain these class names as error types, so the names must not change.
"""

import sys


class TrailhoundError(Exception):
    """The base class of Trailhound's exceptions."""


class InputError(TrailhoundError, ValueError):
    """A spec, seed, file or argument is invalid. Commands exit with status 2."""


class ConfigurationError(InputError):
    """The spec needs an API key, an extra, a secret or a plugin that this process does not have."""


class UnknownCrawlError(InputError):
    """No crawl has the given id."""


class NotRunningError(InputError):
    """The crawl exists, but has ended or was interrupted."""


class StoreError(TrailhoundError):
    """The store cannot be used, or is not the one that holds the crawl."""


class StoreOutageError(StoreError):
    """The store is temporarily unreachable or full. A running crawl retries until it recovers."""


class WrongStoreError(StoreError):
    """The crawl was started with a different store from the one that this process uses."""

    def __init__(self, crawl_id: str) -> None:
        super().__init__(
            f"the crawl {crawl_id!r} is kept in another store; give every worker and command "
            "the same TRAILHOUND_STORE (or TRAILHOUND_HOME)"
        )


class PluginError(TrailhoundError):
    """A registered function raised an exception."""


class LoginError(TrailhoundError):
    """The login of `fetch.login` was refused or cannot be submitted. It is not retried within a start."""


class ServerError(TrailhoundError):
    """The Temporal server cannot be installed, started or reached."""


class CrawlFailedError(TrailhoundError):
    """The crawl ended in the `failed` state. Its records are kept, and starting the same id resumes it."""


class CheckRunningError(TrailhoundError):
    """Another check of the same crawl has not ended."""

    def __init__(self, crawl_id: str) -> None:
        super().__init__(f"a check of the crawl {crawl_id!r} is already running; this one was not started")


def make_missing_extra_error(feature: str, extra: str) -> ConfigurationError:
    """Return the error for a `feature` that needs the package extra `extra`, with the install command."""
    # This interpreter already has Trailhound, so pip adds only the extra, however Trailhound was installed.
    command = f'{sys.executable} -m pip install "trailhound[{extra}]"'
    return ConfigurationError(f"{feature} needs an extra: run {command}")
