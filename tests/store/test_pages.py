import time

import pytest

from tests.store.helpers import URL_A, make_page_row
from trailhound.store import crawls, pages
from trailhound.store.pages import StoredBody


def test_save_pages_keeps_first_success_of_latest_visit(session):
    rows = [
        make_page_row(URL_A, status="failed"),
        make_page_row(URL_A, title="first"),
        make_page_row(URL_A, title="again"),
    ]
    pages.save_pages(session, rows)
    assert pages.load_pages(session, [URL_A])[URL_A].title == "first"
    pages.save_pages(
        session, [make_page_row(URL_A, visit=1, title="later"), make_page_row(URL_A, title="stale")]
    )
    assert pages.load_pages(session, [URL_A])[URL_A].title == "later"


@pytest.mark.parametrize(
    ("progress", "retention_seconds", "is_kept"),
    [
        ({"state": "finished"}, 0, False),
        ({"state": "finished"}, 60, True),
        ({"state": "finished", "unread_pages": 1}, 0, True),
        ({"state": "failed"}, 0, True),
        ({"state": "idle"}, 0, True),
    ],
)
def test_expire_bodies_deletes_only_from_old_complete_crawls(session, progress, retention_seconds, is_kept):
    pages.save_body(session, URL_A, StoredBody("text/html", "now", b"text"))
    crawls.save_progress(session, progress)
    pages.expire_bodies(session, time.time() - retention_seconds)
    assert (pages.load_body(session, URL_A) is not None) == is_kept
