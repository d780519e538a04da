"""A connection bound to one crawl, with the raw SQL helpers that the hot paths use."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any

from sqlalchemy import Connection, Table

_MAX_KEYS_PER_STATEMENT = 5000
_MAX_ROWS_PER_INSERT = 128


class Session:
    """Runs SQL for one crawl. Create it with `crawls.open_read_session` or `crawls.open_write_session`.

    Statements are raw SQL with `?` placeholders, which works on both databases and avoids the cost of
    SQLAlchemy's statement compiler.
    """

    def __init__(self, connection: Connection, crawl_row: Any) -> None:
        self.connection = connection
        self.crawl_row = crawl_row
        """The crawl's row in `crawls`, as it was when the session was opened."""
        self.crawl_number: int = crawl_row.number
        """The value of the `crawl` column in the crawl's rows."""
        self._placeholder = "?" if connection.dialect.paramstyle == "qmark" else "%s"

    def execute(self, sql: str, *values: Any) -> Sequence[Any]:
        """Run `sql` and return its rows, if any. The first `?` is the crawl's number, the rest `values`."""
        result = self.connection.exec_driver_sql(
            sql.replace("?", self._placeholder), (self.crawl_number, *values)
        )
        return result.all() if result.returns_rows else ()

    def select_by_keys(self, sql: str, keys: Sequence[str]) -> Iterator[Any]:
        """Yield the rows of the SELECT `sql`, which must end in `IN`, for all `keys`.

        The keys are sent in batches, and each batch runs only when the iterator reaches it.
        """
        for batch_sql, batch in _iter_key_batches(sql, keys):
            yield from self.execute(batch_sql, *batch)

    def execute_for_keys(self, sql: str, keys: Sequence[str]) -> None:
        """Run the UPDATE or DELETE `sql`, which must end in `IN`, for all `keys`, in batches."""
        for batch_sql, batch in _iter_key_batches(sql, keys):
            self.execute(batch_sql, *batch)

    def insert(self, table: Table, rows: Sequence[tuple[Any, ...]], on_conflict: str = "DO NOTHING") -> None:
        """Insert `rows`, each with the values of the table's columns in order, except `number` and `crawl`.

        `on_conflict` is the SQL after `ON CONFLICT`; see `build_upsert_clause`.
        """
        if self.connection.dialect.name == "sqlite":
            # sqlite3's `executemany` releases the GIL for each row, which costs more than inserting the row.
            for start in range(0, len(rows), _MAX_ROWS_PER_INSERT):
                batch = rows[start : start + _MAX_ROWS_PER_INSERT]
                self.execute(_build_insert_sql(table, on_conflict, len(batch)), *chain.from_iterable(batch))
        elif rows:
            sql = _build_insert_sql(table, on_conflict, row_count=1)
            sql = sql.replace("?1", "?").replace("?", self._placeholder)
            self.connection.exec_driver_sql(sql, [(self.crawl_number, *_replace_nul(row)) for row in rows])


def build_upsert_clause(table: Table, *key_columns: str, where: str = "TRUE") -> str:
    """Return an `on_conflict` clause that replaces the crawl's row with the same key, if `where` holds."""
    names = [name for name in _get_insert_columns(table) if name not in ("crawl", *key_columns)]
    assignments = ", ".join(f"{name} = excluded.{name}" for name in names)
    return f"(crawl, {', '.join(key_columns)}) DO UPDATE SET {assignments} WHERE {where}"


def _iter_key_batches(sql: str, keys: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    """Yield each batch of `keys`, with `sql` extended by a list of as many placeholders."""
    for start in range(0, len(keys), _MAX_KEYS_PER_STATEMENT):
        batch = keys[start : start + _MAX_KEYS_PER_STATEMENT]
        yield f"{sql} ({', '.join('?' * len(batch))})", batch


def _replace_nul(row: tuple[Any, ...]) -> tuple[Any, ...]:
    """Replace NUL, which PostgreSQL's text type rejects, with U+FFFD. Records keep it, as JSON escapes it."""
    return tuple(value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in row)


def _get_insert_columns(table: Table) -> list[str]:
    return [column.name for column in table.columns if column.name != "number"]


@cache
def _build_insert_sql(table: Table, on_conflict: str, row_count: int) -> str:
    """Return a multi-row INSERT in which every row takes its `crawl` from the first parameter, `?1`."""
    names = _get_insert_columns(table)
    values = ", ".join([f"(?1{', ?' * (len(names) - 1)})"] * row_count)
    return f"INSERT INTO {table.name} ({', '.join(names)}) VALUES {values} ON CONFLICT {on_conflict}"
