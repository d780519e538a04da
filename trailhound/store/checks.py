"""Stores the outcomes of checks, and the scratch crawl in which a check reads the site.

A check never writes to its crawl while it runs. It fills a scratch crawl, whose id is the crawl's with
CHECK_ID_SUFFIX, and applies the result in one transaction.
"""

from collections.abc import Sequence

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Table, insert, literal, select, true

from trailhound.monitoring.outcome import CheckOutcome
from trailhound.store.crawls import to_json_text
from trailhound.store.schema import checks
from trailhound.store.session import Session


class CheckSettings(Struct):
    """The `check_settings` column of a scratch crawl."""

    crawl_id: str
    """The crawl that is checked."""
    crawl_start: int
    """Its start number. If that changes, the check is outdated."""
    workflow_id: str
    started_at: str
    is_exhaustive: bool
    """Whether the crawl read every page that it found, so that an unknown page is a new one."""
    accepts_problems: bool = False
    is_awaited: bool = False
    """Whether a client will report the outcome, and then call `mark_reported`."""
    reads_missing_links: bool = False
    """Whether the pages whose links are not stored are requested unconditionally."""


def get_check_settings(session: Session) -> CheckSettings | None:
    """Return the settings if the session's crawl is the scratch crawl of a check, or else None."""
    settings_json = session.crawl_row.check_settings
    return None if settings_json is None else msgspec.json.decode(settings_json, type=CheckSettings)


def save_outcome(session: Session, outcome: CheckOutcome, *, start: int, is_reported: bool) -> None:
    """Store `outcome`. `start` is the start number of the check's scratch crawl."""
    session.insert(checks, [(outcome.number, start, is_reported, to_json_text(outcome))])


def load_outcome_by_start(session: Session, start: int) -> CheckOutcome | None:
    return next(iter(_load_outcomes(session, "start = ?", start)), None)


def load_latest_outcome(session: Session) -> CheckOutcome | None:
    """Return the outcome of the crawl's latest check, or None if it has had none."""
    condition = "ordinal = (SELECT MAX(ordinal) FROM checks c WHERE c.crawl = checks.crawl)"
    return next(iter(_load_outcomes(session, condition)), None)


def load_unreported_outcomes(session: Session) -> list[CheckOutcome]:
    """Return the outcomes that their client did not report, for example because it was killed."""
    return _load_outcomes(session, "NOT is_reported")


def mark_reported(session: Session, last_number: int) -> None:
    session.execute("UPDATE checks SET is_reported = TRUE WHERE crawl = ? AND ordinal <= ?", last_number)


def copy_rows(
    source: Session, target: Session, table: Table, where: ColumnElement[bool] | None = None
) -> None:
    """Copy the rows of `table` that match `where` from one crawl to another, which must not have them."""
    columns = [column for column in table.c if column.name not in ("number", "crawl")]
    query = (
        select(literal(target.crawl_number), *columns)
        .where(table.c.crawl == source.crawl_number, true() if where is None else where)
        .order_by(*table.primary_key)
    )
    target.connection.execute(insert(table).from_select(["crawl", *(c.name for c in columns)], query))


def copy_missing_rows(source: Session, target: Session, table: Table, key_columns: Sequence[str]) -> None:
    """Copy the rows of `table` whose `key_columns` differ from those of all rows of `target`."""
    existing = table.alias()
    has_row = select(existing.c.crawl).where(
        existing.c.crawl == target.crawl_number, *(existing.c[name] == table.c[name] for name in key_columns)
    )
    copy_rows(source, target, table, ~has_row.exists())


def delete_url_rows(session: Session, table: Table, urls: Sequence[str]) -> None:
    session.execute_for_keys(f"DELETE FROM {table.name} WHERE crawl = ? AND url IN", urls)


def _load_outcomes(session: Session, condition: str, *values: object) -> list[CheckOutcome]:
    sql = f"SELECT outcome FROM checks WHERE crawl = ? AND {condition} ORDER BY ordinal"
    return [msgspec.json.decode(text, type=CheckOutcome) for (text,) in session.execute(sql, *values)]
