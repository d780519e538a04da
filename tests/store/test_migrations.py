import pytest
from sqlalchemy import inspect, select, update

from tests.store.helpers import load_store_identity
from trailhound.errors import StoreError
from trailhound.store import migrations
from trailhound.store.database import Store
from trailhound.store.schema import about


def make_step(sql):
    return lambda connection: connection.exec_driver_sql(sql)


def test_migration_steps_run_in_order_and_atomically(store: Store, location, monkeypatch):
    version = migrations.FORMAT
    steps = {version: make_step("ALTER TABLE crawls ADD COLUMN note TEXT"), version + 1: make_step("not SQL")}
    monkeypatch.setattr(migrations, "MIGRATION_STEPS", steps)
    monkeypatch.setattr(migrations, "FORMAT", version + 2)
    with pytest.raises(StoreError):
        load_store_identity(location)
    with store.open_read_connection() as connection:
        assert "note" not in [column["name"] for column in inspect(connection).get_columns("crawls")]

    steps[version + 1] = make_step("UPDATE crawls SET note = id")
    assert load_store_identity(location) == store.identity
    with store.open_read_connection() as connection:
        assert connection.exec_driver_sql("SELECT note FROM crawls").all() == [("crawl",)]
        assert connection.scalar(select(about.c.format)) == version + 2


def test_migration_steps_cover_every_earlier_format():
    assert sorted(migrations.MIGRATION_STEPS) == list(range(1, migrations.FORMAT))


def test_migration_rejects_newer_format(store: Store, location):
    with store.open_write_transaction() as connection:
        connection.execute(update(about).values(format=1000))
    with pytest.raises(StoreError, match=r"format 1000.*upgrade Trailhound"):
        load_store_identity(location)
