"""Complete crawls on both SQLite and PostgreSQL."""

import pytest
from sqlalchemy import func, select

from tests.support.model_server import ModelServer, find_records
from tests.support.site import MockResponse, make_page, make_redirect
from tests.support.tree import (
    TITLES_OBJECTIVE,
    count_titles,
    count_tree_paths,
    make_tree_route,
    make_tree_spec,
)
from trailhound.errors import ConfigurationError
from trailhound.pipeline.plan_builder import Tuning
from trailhound.store import crawls as stored_crawls
from trailhound.store.database import Store
from trailhound.store.schema import metadata
from trailhound.worker import TrailhoundPlugin

PAGES_OBJECTIVE = {"name": "pages", "goal": "list the pages", "fields": {"path": "its path"}}


@pytest.fixture
def crawls(crawls, location):
    crawls.store = Store(location)
    return crawls


@pytest.fixture
def model(monkeypatch):
    with ModelServer(extract=find_records(r"Only page (?P<path>\S+)")) as server:
        yield server.patch_environment(monkeypatch)


def count_rows(store: Store):
    """Return the row count of each non-empty table."""
    with store.open_read_connection() as connection:
        counts = {
            name: connection.scalar(select(func.count()).select_from(table))
            for name, table in metadata.tables.items()
        }
    return {name: count for name, count in counts.items() if count}


async def test_crawl_resumes_with_new_seeds_after_paging_and_continue_as_new(crawls, serve):
    crawls.tuning = Tuning(continue_as_new_events=60, hot_size=8)
    edge_case_routes = {
        "/odd": make_page("odd", "/moved", "/moved-too", "/gone", "/text", ("/a/0", "nul\0&#0;")),
        "/moved": make_redirect("/b/0"),
        "/moved-too": make_redirect("/b/0"),
        "/gone": MockResponse(status=404),
        "/text": MockResponse("nul \0 in text", headers={"Content-Type": "text/plain"}),
    }
    site = serve({**edge_case_routes, "*": make_tree_route(25, branches=24)})
    await crawls.run(make_tree_spec(site))
    result, records = await crawls.run(make_tree_spec(site, seeds=[site.make_url("/odd")]))
    assert count_titles(records) == {**count_tree_paths(25, *"ab"), "odd": 1}
    assert result["objectives"]["titles"]["items"] == 51
    assert set(site.hits.values()) == {1}


async def test_bodies_expire_and_delete_crawl_removes_remaining_rows(crawls, serve, model, monkeypatch):
    spec = make_tree_spec(
        serve({"*": make_tree_route(3)}),
        objectives=[TITLES_OBJECTIVE, PAGES_OBJECTIVE],
        model=model.model,
        follow="relevant",
    )
    await crawls.run(spec, "first")
    assert count_rows(crawls.store)["bodies"] == 3

    monkeypatch.setenv("TRAILHOUND_KEEP_PAGES_DAYS", "0")
    _, records = await crawls.run(spec, "second")
    assert "bodies" not in count_rows(crawls.store)
    stored_crawls.delete_crawl(crawls.store, crawls.make_crawl_id("first"))
    assert count_rows(crawls.store)["records"] == len(records) == 6
    stored_crawls.delete_crawl(crawls.store, crawls.make_crawl_id("second"))
    assert count_rows(crawls.store) == {"about": 1}


@pytest.mark.parametrize("days", ["a week", "-1", "nan"])
def test_worker_rejects_invalid_page_retention(monkeypatch, days):
    monkeypatch.setenv("TRAILHOUND_KEEP_PAGES_DAYS", days)
    with pytest.raises(ConfigurationError, match="TRAILHOUND_KEEP_PAGES_DAYS"):
        TrailhoundPlugin()
