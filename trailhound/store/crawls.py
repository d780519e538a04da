"""Creates, lists and deletes crawls, opens sessions on them, and stores their spec and latest progress."""

import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, cast

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from trailhound.errors import StoreError, UnknownCrawlError
from trailhound.progress import EvidenceByObjective, Progress
from trailhound.store import schema
from trailhound.store.database import Store
from trailhound.store.schema import crawls, summaries
from trailhound.store.session import Session

CHECK_ID_SUFFIX = "@check"
_SELECT_CRAWL = select(crawls).where(crawls.c.id == bindparam("id"))
_SELECT_CRAWL_FOR_UPDATE = _SELECT_CRAWL.with_for_update()
_UPSERT_SUMMARY = (
    "(crawl) DO UPDATE SET updated_at = excluded.updated_at, is_spent = excluded.is_spent, "
    "progress = excluded.progress, evidence = COALESCE(excluded.evidence, summaries.evidence)"
)


class SupersededError(StoreError):
    """A write belongs to a start of the crawl, or an attempt of an activity, that a later one replaced."""


class CrawlSummary(Struct):
    """A crawl's id and its last saved progress."""

    id: str
    updated_at: float
    """When the progress was saved, as a Unix timestamp."""
    progress: Progress


@contextmanager
def open_read_session(store: Store, crawl_id: str) -> Iterator[Session]:
    """Yield a session that takes no lock. Raise UnknownCrawlError if the crawl does not exist."""
    with store.open_read_connection() as connection:
        yield _create_session(connection, _SELECT_CRAWL, crawl_id)


@contextmanager
def open_write_session(store: Store, crawl_id: str, start: int | None = None) -> Iterator[Session]:
    """Yield a session in a transaction that holds the crawl's write lock, and commit it on success.

    `start` is a fencing token: raise SupersededError if it is given and is not the crawl's latest start.
    Raise UnknownCrawlError if the crawl does not exist.
    """
    with store.open_write_transaction() as connection:
        session = _create_session(connection, _SELECT_CRAWL_FOR_UPDATE, crawl_id)
        if start is not None and session.crawl_row.start != start:
            raise SupersededError(f"the crawl {crawl_id!r} was started again elsewhere")
        yield session


def join_session(session: Session, crawl_id: str, *, locks: bool = False) -> Session:
    """Return a session on `crawl_id` in the transaction of `session`. `locks` takes its write lock."""
    return _create_session(session.connection, _SELECT_CRAWL_FOR_UPDATE if locks else _SELECT_CRAWL, crawl_id)


def get_scratch_id(crawl_id: str) -> str:
    """Return the id of the crawl, and of the workflow, in which `crawl_id` is checked."""
    return crawl_id + CHECK_ID_SUFFIX


def get_checked_id(scratch_id: str) -> str:
    return scratch_id.removesuffix(CHECK_ID_SUFFIX)


def create_crawl(store: Store, crawl_id: str) -> None:
    """Insert the crawl's row, unless it exists."""
    with store.open_write_transaction() as connection:
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext(%s))", (crawl_id,))
        if connection.execute(_SELECT_CRAWL, {"id": crawl_id}).first() is None:
            # A random first value keeps a deleted crawl's tokens from matching a new crawl with the same id.
            start = secrets.randbits(48)
            connection.execute(insert(crawls).values(id=crawl_id, start=start, created_at=time.time()))


def update_crawl(session: Session, **column_values: Any) -> None:
    """Set columns of the crawl's row. The session's `crawl_row` keeps the old values."""
    session.connection.execute(
        update(crawls).where(crawls.c.number == session.crawl_number).values(column_values)
    )


def load_spec(session: Session) -> dict[str, Any] | None:
    """Return the spec of the latest start as JSON data, or None if the crawl has never started."""
    return None if session.crawl_row.spec is None else dict(msgspec.json.decode(session.crawl_row.spec))


def save_progress(session: Session, progress: Progress, evidence: EvidenceByObjective | None = None) -> None:
    """Replace the stored progress, and also the stored evidence unless `evidence` is None."""
    is_complete = progress["state"] == "finished" and not progress.get("unread_pages")
    evidence_json = None if evidence is None else to_json_text(evidence)
    row = (time.time(), is_complete, to_json_text(progress), evidence_json)
    session.insert(summaries, [row], _UPSERT_SUMMARY)


def update_progress(session: Session, changes: Mapping[str, Any]) -> None:
    """Replace the top-level keys of the stored progress that are in `changes`."""
    progress: Mapping[str, Any] = load_progress(session) or {}
    save_progress(session, cast(Progress, {**progress, **changes}))


def load_progress(session: Session) -> Progress | None:
    """Return the last saved progress, or None if there is none."""
    rows = session.execute("SELECT progress FROM summaries WHERE crawl = ?")
    return msgspec.json.decode(rows[0].progress) if rows else None


def load_updated_at(session: Session) -> float:
    """Return when the progress was last saved, or else when the crawl was created, as a Unix timestamp."""
    rows = session.execute("SELECT updated_at FROM summaries WHERE crawl = ?")
    return float(rows[0].updated_at if rows else session.crawl_row.created_at)


def load_evidence(session: Session) -> EvidenceByObjective:
    """Return the evidence at the last checkpoint, or {} if there is none."""
    rows = session.execute("SELECT evidence FROM summaries WHERE crawl = ? AND evidence IS NOT NULL")
    return dict(msgspec.json.decode(rows[0].evidence)) if rows else {}


def list_crawls(store: Store) -> list[CrawlSummary]:
    """Return the crawls that have saved progress, most recently updated first."""
    query = (
        select(crawls.c.id, summaries.c.updated_at, summaries.c.progress)
        .join(summaries, summaries.c.crawl == crawls.c.number)
        .where(crawls.c.check_settings.is_(None))
        .order_by(summaries.c.updated_at.desc())
    )
    with store.open_read_connection() as connection:
        return [
            CrawlSummary(crawl_id, updated_at, msgspec.json.decode(progress_json))
            for crawl_id, updated_at, progress_json in connection.execute(query)
        ]


def delete_crawl(store: Store, crawl_id: str) -> None:
    """Delete the crawl's rows from every table, and release their disk space."""
    with open_write_session(store, crawl_id) as session:
        delete_crawl_rows(session)
        with suppress(UnknownCrawlError):
            delete_crawl_rows(join_session(session, get_scratch_id(crawl_id), locks=True))
    store.release_space()


def delete_crawl_rows(session: Session) -> None:
    _delete_dependent_rows(session)
    session.connection.execute(delete(crawls).where(crawls.c.number == session.crawl_number))


def clear_crawl(session: Session) -> None:
    """Make the crawl like a new one, and reject the writes of its earlier starts."""
    _delete_dependent_rows(session)
    counters = dict.fromkeys(["checkpoint", "pieces", "revisiting", "calls", "tokens", "usd"], 0)
    update_crawl(session, spec=None, start=session.crawl_row.start + 1, created_at=time.time(), **counters)


def _delete_dependent_rows(session: Session) -> None:
    for table in schema.metadata.tables.values():
        if "crawl" in table.c:
            session.connection.execute(delete(table).where(table.c.crawl == session.crawl_number))


def to_json_text(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _create_session(connection: Connection, crawl_query: Any, crawl_id: str) -> Session:
    row = connection.execute(crawl_query, {"id": crawl_id}).first()
    if row is None:
        raise UnknownCrawlError(
            f"there is no crawl {crawl_id!r} in this store; see `trailhound list`, "
            "and check TRAILHOUND_STORE and TRAILHOUND_HOME"
        )
    return Session(connection, row)
