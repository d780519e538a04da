"""Creates a store's tables, and migrates an older store to the current format."""

import uuid
from collections.abc import Callable, Mapping

from sqlalchemy import Connection, insert, inspect, select, update

from trailhound.errors import StoreError
from trailhound.store.planner_statistics import write_planner_statistics
from trailhound.store.schema import (
    about,
    checks,
    content_hashes,
    cookies,
    crawls,
    fingerprints,
    logins,
    metadata,
    pages,
    question_usage,
    staged_pages,
    text_index,
    webhook_events,
)


def _migrate_format_1(connection: Connection) -> None:
    """Migrate the tables from format 1 to format 2."""
    connection.exec_driver_sql("ALTER TABLE pages ADD COLUMN metadata TEXT")
    connection.exec_driver_sql("ALTER TABLE urls ADD COLUMN tag TEXT")
    metadata.create_all(
        connection, tables=[text_index, question_usage, content_hashes, cookies, fingerprints]
    )


def _migrate_format_2(connection: Connection) -> None:
    """Migrate the tables from format 2 to format 3."""
    for column in (crawls.c.check_settings, pages.c.site, pages.c.tag, pages.c.links, pages.c.problem):
        column_type = column.type.compile(connection.dialect)
        connection.exec_driver_sql(f"ALTER TABLE {column.table.name} ADD COLUMN {column.name} {column_type}")
    metadata.create_all(connection, tables=[staged_pages, checks, logins, webhook_events])


FORMAT = 3
"""The version of the schema that this release reads and writes."""
MIGRATION_STEPS: Mapping[int, Callable[[Connection], None]] = {1: _migrate_format_1, 2: _migrate_format_2}
"""The step at key N migrates format N to N + 1."""


def load_identity_if_current(connection: Connection) -> str | None:
    """Return the store's identity, or None if its tables must first be created or migrated."""
    if not inspect(connection).has_table(about.name):
        return None
    version, identity = _load_version_and_identity(connection)
    return identity if version == FORMAT else None


def migrate_store(connection: Connection) -> str:
    """Create or migrate the tables, and return the store's identity.

    `connection` must be in a transaction that excludes other migrations.
    """
    if not inspect(connection).has_table(about.name):
        metadata.create_all(connection, checkfirst=False)
        connection.execute(insert(about).values(format=FORMAT, identity=uuid.uuid4().hex))
    version, identity = _load_version_and_identity(connection)
    for from_version in range(version, FORMAT):
        MIGRATION_STEPS[from_version](connection)
        connection.execute(update(about).values(format=from_version + 1))
    if connection.dialect.name == "sqlite":
        write_planner_statistics(connection)
    return identity


def _load_version_and_identity(connection: Connection) -> tuple[int, str]:
    """Return the row of `about`. Raise StoreError if the store's format is newer than FORMAT."""
    version, identity = connection.execute(select(about)).one()
    if version > FORMAT:
        raise StoreError(
            f"the store has format {version}, and this Trailhound reads up to {FORMAT}; upgrade Trailhound"
        )
    return version, identity
