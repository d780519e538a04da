"""Builds stored crawls by writing rows directly, without running a crawl."""

from trailhound.client.store_reader import StoredCrawl
from trailhound.engine.jobs import UrlLogEntry
from trailhound.progress import create_initial_progress
from trailhound.records.types import ExtractedRecord
from trailhound.spec import parse_spec
from trailhound.store import crawls, pages, seeds, url_log
from trailhound.store.pages import PageRow
from trailhound.store.record_writer import PageRecords, RecordWriter

HOME_URL = "https://shop.example/"
FETCHED_AT = "2026-01-02T03:04:05+00:00"


def make_url_log_entry(url, parent=HOME_URL, **details):
    return UrlLogEntry(url, details.get("rule") is None, parent, **details)


def make_page_row(url, status="fetched", cause=None, detail=None, title=None):
    return PageRow(
        url=url,
        first_url=None,
        visit=0,
        status=status,
        cause=cause,
        detail=detail,
        is_sitemap=False,
        fetched_at=FETCHED_AT,
        title=title,
    )


def make_page_records(objective, url, *record_arguments, key=(), visit=0):
    records = [ExtractedRecord(*arguments) for arguments in record_arguments]
    score = max((record.score for record in records if record.score), default=None)
    return PageRecords(
        objective=objective,
        key_fields=key,
        url=url,
        site="shop.example",
        partition="",
        visit=visit,
        fetched_at=FETCHED_AT,
        records=records,
        score=score,
    )


def store_crawl(
    spec=(), log_entries=(), page_rows=(), page_records=(), *, id="crawl", store=None, **progress
):
    """Write a finished crawl with the seed `HOME_URL`. `progress` overrides keys of its progress."""
    stored, spec = StoredCrawl(id, store), parse_spec({"seeds": [HOME_URL], **dict(spec)})
    final_progress = {**create_initial_progress(), "state": "finished", "ended_by": "exhausted"}
    final_progress["pages"]["fetched"] = sum(1 for row in page_rows if row.status == "fetched")
    crawls.create_crawl(stored.store, id)
    with crawls.open_write_session(stored.store, id) as session:
        crawls.update_crawl(session, spec=crawls.to_json_text(spec.to_json()))
        seeds.add_seeds(session, spec.seeds)
        url_log.write_entries(session, [make_url_log_entry(HOME_URL, None), *log_entries], 1)
        pages.save_pages(session, page_rows)
        RecordWriter(session).write_records(page_records)
        crawls.save_progress(session, {**final_progress, **progress})
    return stored
