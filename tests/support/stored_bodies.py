"""Builds the store of a crawl with a goal from page bodies, without running the crawl."""

from tests.support.stored_crawls import FETCHED_AT, HOME_URL, make_page_row, store_crawl
from trailhound.store import crawls, pages
from trailhound.store.pages import StoredBody

GOAL_SPEC = {"objectives": [{"goal": "find anything"}]}


def save_bodies(stored, bodies_by_path, *, fetched_at=FETCHED_AT, content_type="text/html"):
    with crawls.open_write_session(stored.store, stored.id) as session:
        for path, body in bodies_by_path.items():
            content = body.encode() if isinstance(body, str) else body
            pages.save_body(session, HOME_URL + path, StoredBody(content_type, fetched_at, content))


def store_bodies(bodies_by_path, **options):
    """Write a finished crawl that has a page and a body for each path. `options` go to `store_crawl`."""
    page_rows = [make_page_row(HOME_URL + path) for path in bodies_by_path]
    stored = store_crawl(GOAL_SPEC, page_rows=page_rows, **options)
    save_bodies(stored, bodies_by_path)
    return stored
