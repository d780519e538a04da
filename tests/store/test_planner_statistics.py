import contextlib
import sqlite3

from sqlalchemy import Engine, event

from tests.support.site import make_page
from trailhound.store.database import Store


async def test_no_lookup_or_join_of_a_crawl_reads_all_of_its_rows(crawls, serve, tmp_path):
    crawls.store = Store(tmp_path / "planned.sqlite")
    site = serve({"/": make_page("Home", "/p", "/p?ref=nav", "/gone"), "/p": make_page("Lamp")})
    statements = {}

    def record_statement(connection, cursor, statement, parameters, context, is_many):
        if " IN (?" in statement or " JOIN " in statement:
            statements[statement] = parameters

    event.listen(Engine, "before_cursor_execute", record_statement)
    try:
        await crawls.run({"seeds": [site.make_url()]})
    finally:
        event.remove(Engine, "before_cursor_execute", record_statement)

    assert any("twin_key IN" in statement for statement in statements)
    with contextlib.closing(sqlite3.connect(tmp_path / "planned.sqlite")) as connection:
        for statement, parameters in statements.items():
            steps = [row[3] for row in connection.execute(f"EXPLAIN QUERY PLAN {statement}", parameters)]
            inner_steps = steps[1:] if " JOIN " in statement else steps
            scans = [step for step in inner_steps if step.startswith("SCAN") or "(crawl=?)" in step]
            assert not scans, statement
