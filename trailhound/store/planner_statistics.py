"""Gives SQLite's query planner fixed statistics that describe a large store.

Without statistics, SQLite assumes that `crawl = ?` matches ten rows. It then reads all of a crawl's rows
instead of using an index on another column, which makes a crawl quadratic. `ANALYZE` would measure the tables
while they are still small, and would have to be repeated as they grow.
"""

from sqlalchemy import Connection

_TABLE_ROWS = 10_000_000
_ROWS_BY_COLUMN = {"crawl": 1_000_000, "objective": 500_000}
"""The number of rows that share a value. A value of any other indexed column is close to unique."""
_INDEXES_SQL = (
    "SELECT t.name, iif(t.wr AND i.origin = 'pk', t.name, i.name), group_concat(c.name, ' ') "
    "FROM pragma_table_list t, pragma_index_list(t.name) i, pragma_index_info(i.name) c "
    "WHERE t.schema = 'main' GROUP BY i.name"
)
"""Each index's table, name and columns. The primary key of a table without rowid has the table's name."""


def write_planner_statistics(connection: Connection) -> None:
    """Replace the contents of `sqlite_stat1`. Call it whenever tables or indexes have been created."""
    # This statement creates `sqlite_stat1` the first time, and makes the connection load it the second time.
    connection.exec_driver_sql("ANALYZE sqlite_schema")
    connection.exec_driver_sql("DELETE FROM sqlite_stat1")
    rows = [
        (table, index, _format_statistics(columns.split()))
        for table, index, columns in connection.exec_driver_sql(_INDEXES_SQL).all()
    ]
    connection.exec_driver_sql("INSERT INTO sqlite_stat1 VALUES (?, ?, ?)", rows)
    connection.exec_driver_sql("ANALYZE sqlite_schema")


def _format_statistics(columns: list[str]) -> str:
    """Return the table's row count, then the number of rows that match each prefix of `columns`."""
    counts = [_TABLE_ROWS]
    for column in columns:
        counts.append(min(counts[-1], _ROWS_BY_COLUMN.get(column, 1)))
    return " ".join(map(str, counts))
