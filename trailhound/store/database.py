"""Connections and transactions with the same behaviour on SQLite and PostgreSQL."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url

from trailhound.errors import ConfigurationError, StoreError, StoreOutageError, make_missing_extra_error
from trailhound.paths import get_data_directory
from trailhound.store.migrations import load_identity_if_current, migrate_store

_MIGRATION_LOCK_ID = 0x7472_6169_6C
# Without it, a machine that disconnects during a write holds its crawl's lock for hours, until TCP times out.
_SET_IDLE_TIMEOUT_SQL = "SET LOCAL idle_in_transaction_session_timeout = '60s'"
_POSTGRES_TIMEOUT_OPTIONS = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 4,
}
_LIMIT_EXCEEDED_SQLSTATE_CLASS = "54"
_TRANSIENT_SQLSTATES = ("25006", "25P03")
"""`read_only_sql_transaction` and `idle_in_transaction_session_timeout`."""


class Store:
    """The database that holds crawls.

    `location` is a PostgreSQL URL as a string, or a SQLite file as a `Path`. It defaults to
    `TRAILHOUND_STORE`, and then to `store.sqlite` in the data directory. Database errors are raised as
    StoreOutageError if a retry may succeed, else as StoreError.
    """

    def __init__(self, location: str | Path | None = None) -> None:
        location = location or os.environ.get("TRAILHOUND_STORE") or get_data_directory() / "store.sqlite"
        self._is_sqlite = isinstance(location, Path)
        self._write_lock: AbstractContextManager[Any]
        if isinstance(location, Path):
            self._read_engine = _create_sqlite_engine(location)
            # A SQLite connection drops its page cache whenever another writes, so all writes use one.
            self._write_engine = _create_sqlite_engine(location)
            # SQLite's busy handler sleeps for many milliseconds at a time, so threads wait on this lock.
            self._write_lock = threading.Lock()
        else:
            self._read_engine = self._write_engine = _create_postgres_engine(location)
            self._write_lock = nullcontext()

    @cached_property
    def identity(self) -> str:
        """The store's unique id. The first access creates or migrates the tables."""
        with self._connect(self._read_engine) as connection:
            if identity := load_identity_if_current(connection):
                return identity
        with self._begin_transaction() as connection:
            if not self._is_sqlite:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK_ID})")
            return migrate_store(connection)

    def ensure_schema(self) -> str:
        """Create or migrate the tables on the first call, and return `identity`."""
        return self.identity

    def open_read_connection(self) -> AbstractContextManager[Connection]:
        """Return a context manager for a connection that takes no lock and does not commit."""
        self.ensure_schema()
        return self._connect(self._read_engine)

    def open_write_transaction(self) -> AbstractContextManager[Connection]:
        """Return a context manager for a transaction that commits on success and rolls back on an error."""
        self.ensure_schema()
        return self._begin_transaction()

    def release_space(self) -> None:
        """Return SQLite's free pages to the file system. On PostgreSQL, autovacuum reclaims the space."""
        if self._is_sqlite:
            with self._write_lock, self._connect(self._write_engine) as connection:
                driver_connection: Any = connection.connection.driver_connection
                driver_connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._read_engine.dispose()
        self._write_engine.dispose()

    @contextmanager
    def _begin_transaction(self) -> Iterator[Connection]:
        with self._write_lock, self._connect(self._write_engine) as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self._is_sqlite else _SET_IDLE_TIMEOUT_SQL)
            yield connection
            connection.commit()

    @contextmanager
    def _connect(self, engine: Engine) -> Iterator[Connection]:
        try:
            with engine.connect() as connection:
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            if _is_transient_error(error):
                raise StoreOutageError(f"the store is unavailable: {self._format_error(error)}") from None
            raise StoreError(f"the store cannot be used: {self._format_error(error)}") from None

    def _format_error(self, error: Exception) -> str:
        """Return the first line of the driver's message, and the location without its password."""
        location = self._read_engine.url.database if self._is_sqlite else "TRAILHOUND_STORE"
        return f"{str(getattr(error, 'orig', error)).strip().splitlines()[0]} ({location})"


def _is_transient_error(error: Exception) -> bool:
    """Return whether a retry may succeed."""
    driver_error = getattr(error, "orig", None)
    sqlstate = getattr(driver_error, "sqlstate", None) or ""
    # The drivers raise OperationalError for these two as well, though the statement can never succeed.
    if getattr(driver_error, "sqlite_errorname", None) == "SQLITE_ERROR":
        return False
    if sqlstate.startswith(_LIMIT_EXCEEDED_SQLSTATE_CLASS):
        return False
    return sqlstate in _TRANSIENT_SQLSTATES or isinstance(
        error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError
    )


def _create_sqlite_engine(path: Path) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(path)),
        connect_args={"timeout": 30, "isolation_level": None},
        max_overflow=-1,
    )

    @event.listens_for(engine, "connect")
    def configure_connection(connection: Any, _: Any) -> None:
        if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            from filelock import FileLock

            # If two processes change the journal mode at once, SQLite fails one instead of making it wait.
            with FileLock(f"{path}.lock"):
                connection.executescript("PRAGMA auto_vacuum=INCREMENTAL; PRAGMA journal_mode=WAL")
        # synchronous=FULL, because a write that has been reported to Temporal must survive a power failure.
        connection.executescript(
            "PRAGMA synchronous=FULL; PRAGMA cache_size=-16000; PRAGMA wal_autocheckpoint=4000"
        )

    return engine


def _create_postgres_engine(location: str) -> Engine:
    # The messages omit `location`, which may contain a password.
    if not location.startswith(("postgresql://", "postgres://")):
        raise ConfigurationError("TRAILHOUND_STORE must look like postgresql://user:password@host/database")
    try:
        url = make_url(location).set(drivername="postgresql+psycopg")
        return create_engine(url, pool_pre_ping=True, max_overflow=20, connect_args=_POSTGRES_TIMEOUT_OPTIONS)
    except exc.ArgumentError, ValueError:
        raise ConfigurationError("TRAILHOUND_STORE is not a valid PostgreSQL URL") from None
    except ImportError:
        raise make_missing_extra_error("PostgreSQL", "postgres") from None
