import contextlib

import pytest

from trailhound.store import crawls
from trailhound.store.database import Store


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """The location of a store that has not been created yet."""
    is_sqlite = request.param == "sqlite"
    return tmp_path / "store.sqlite" if is_sqlite else request.getfixturevalue("postgres").create_database()


@pytest.fixture
def store(location):
    with contextlib.closing(Store(location)) as store:
        crawls.create_crawl(store, "crawl")
        yield store


@pytest.fixture
def session(store):
    with crawls.open_write_session(store, "crawl") as session:
        yield session
