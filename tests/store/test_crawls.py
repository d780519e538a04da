import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from trailhound.errors import StoreError, StoreOutageError
from trailhound.store import blobs, crawls
from trailhound.store.database import Store


def test_create_crawl_from_concurrent_clients_creates_one_store_and_crawl(location):
    barrier = threading.Barrier(8)

    def create_and_increment(_):
        with contextlib.closing(Store(location)) as store:
            barrier.wait()
            crawls.create_crawl(store, "crawl")
            with crawls.open_write_session(store, "crawl") as session:
                crawls.update_crawl(session, calls=session.crawl_row.calls + 1)
            return store.identity

    with ThreadPoolExecutor(8) as executor:
        assert len(set(executor.map(create_and_increment, range(8)))) == 1
    with contextlib.closing(Store(location)) as store, crawls.open_read_session(store, "crawl") as session:
        assert session.crawl_row.calls == 8


def test_write_session_rolls_back_on_error(store):
    with pytest.raises(StoreError) as error_info, crawls.open_write_session(store, "crawl") as session:
        blobs.save_blob(session, "name", b"data")
        session.execute("SELECT * FROM no_such_table WHERE crawl = ?")
    assert not isinstance(error_info.value, StoreOutageError)
    with crawls.open_read_session(store, "crawl") as session:
        assert blobs.load_blobs_by_prefix(session, "") == []


def test_write_session_rejects_start_of_deleted_crawl_with_same_id(store):
    with crawls.open_read_session(store, "crawl") as session:
        start = session.crawl_row.start
    crawls.delete_crawl(store, "crawl")
    crawls.create_crawl(store, "crawl")
    with pytest.raises(crawls.SupersededError), crawls.open_write_session(store, "crawl", start):
        pass
