"""Fills a check's scratch crawl from its crawl, and copies back what the check has learned about pages."""

from collections.abc import Collection, Sequence
from itertools import batched
from typing import Any

from trailhound.monitoring.problems import UNLINKED
from trailhound.store import checks, page_history, schema
from trailhound.store.session import Session

COPIED_VISIT = 1
"""The visit number of the pages that are copied to a scratch crawl. New pages have 0."""
CHECK_VISIT = 2
_URLS_PER_STATEMENT = 500
_SHARED_TABLES = {
    schema.seeds: ["url"],
    schema.hosts: ["origin", "is_seed"],
    schema.model_responses: ["key"],
}
"""The tables whose new rows are copied back, with their keys."""


def fill_scratch_crawl(crawl: Session, scratch: Session) -> None:
    """Copy what fetching and extraction need. Every URL that the crawl has met counts as seen."""
    page_tables = [schema.urls, schema.pages, schema.fingerprints]
    for table in [
        *_SHARED_TABLES,
        *page_tables,
        schema.cookies,
        schema.content_hashes,
        schema.learned_selectors,
    ]:
        checks.copy_rows(crawl, scratch, table)
    scratch.execute(
        "INSERT INTO urls (crawl, url, parent) SELECT crawl, url, first_url FROM pages WHERE crawl = ? "
        "ON CONFLICT DO NOTHING"
    )
    scratch.execute("UPDATE urls SET queued_in = 0, rule = NULL WHERE crawl = ?")
    unlinked_urls = list(page_history.load_unlinked_urls(crawl))
    for table in page_tables:
        checks.delete_url_rows(scratch, table, unlinked_urls)
    # A page that has records needs a digest, or a redirect from it would not remove them.
    scratch.execute(
        f"UPDATE pages SET visit = {COPIED_VISIT}, problem = NULL, "
        "digest = CASE WHEN status = 'fetched' THEN COALESCE(digest, '') ELSE digest END WHERE crawl = ?"
    )


def clear_validators_without_links(scratch: Session) -> None:
    scratch.execute("UPDATE pages SET etag = NULL, last_modified = NULL WHERE crawl = ? AND links IS NULL")


def load_pages_to_check(crawl: Session) -> Sequence[Any]:
    """Return the URLs that the crawl queued and requested, without those that only a redirect led to."""
    sql = (
        "SELECT p.url, p.site, COALESCE(p.tag, s.tag) AS tag, p.is_sitemap, p.status, p.rating, "
        "COALESCE(u.depth, 0) AS depth, COALESCE(u.priority, 0) AS priority, "
        "u.depth = source.depth AS has_depth_of_parent, u.parent FROM pages p "
        "LEFT JOIN urls u ON u.crawl = p.crawl AND u.url = p.url "
        "LEFT JOIN urls source ON source.crawl = p.crawl AND source.url = u.parent "
        "LEFT JOIN seeds s ON s.crawl = p.crawl AND s.url = p.url "
        "WHERE p.crawl = ? AND COALESCE(p.problem, '') != ? "
        "AND (s.url IS NOT NULL OR (COALESCE(p.cause, '') != 'unsupported_type' "
        "AND (p.first_url IS NULL OR (u.queued_in IS NOT NULL AND u.parent != p.first_url)))) "
        "ORDER BY p.number"
    )
    return crawl.execute(sql, UNLINKED)


def load_visited_urls(scratch: Session) -> set[str]:
    """Return the URLs for which the check has stored a result."""
    sql = f"SELECT url FROM pages WHERE crawl = ? AND visit != {COPIED_VISIT}"
    return {url for (url,) in scratch.execute(sql)}


def load_logged_urls(crawl: Session) -> list[str]:
    return [url for (url,) in crawl.execute("SELECT url FROM urls WHERE crawl = ?")]


def copy_shared_rows(scratch: Session, crawl: Session) -> None:
    """Copy the new seeds, hosts and model responses. They are valid even if the check has failed."""
    for table, key_columns in _SHARED_TABLES.items():
        checks.copy_missing_rows(scratch, crawl, table, key_columns)


def copy_page_rows(scratch: Session, crawl: Session, urls: Collection[str]) -> None:
    """Replace what `crawl` has about the pages `urls`, and add the URLs that the check has rejected."""
    columns = [name for name in schema.pages.c.keys() if name not in ("number", "crawl", "url")]  # noqa: SIM118
    selection = f"SELECT {crawl.crawl_number}, url, {', '.join(columns)} FROM pages WHERE crawl = ?"
    assignments = ", ".join(f"{name} = excluded.{name}" for name in columns)
    for batch in batched(sorted(urls), _URLS_PER_STATEMENT, strict=False):
        scratch.execute(
            f"INSERT INTO pages (crawl, url, {', '.join(columns)}) {selection} "
            f"AND url IN ({', '.join('?' * len(batch))}) ORDER BY number "
            f"ON CONFLICT (crawl, url) DO UPDATE SET {assignments}",
            *batch,
        )
        sql = "SELECT url FROM bodies WHERE crawl = ? AND url IN"
        checks.delete_url_rows(crawl, schema.bodies, [url for (url,) in scratch.select_by_keys(sql, batch)])
        checks.delete_url_rows(crawl, schema.fingerprints, batch)
        for table in (schema.bodies, schema.fingerprints):
            checks.copy_rows(scratch, crawl, table, table.c.url.in_(batch))
        scratch.execute_for_keys("UPDATE urls SET queued_in = 0 WHERE crawl = ? AND url IN", batch)
    scratch.execute("DELETE FROM urls WHERE crawl = ? AND queued_in > 0")
    checks.copy_missing_rows(scratch, crawl, schema.urls, ["url"])
