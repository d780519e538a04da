"""Builds and reads the rows that the store's tests share."""

import contextlib

from trailhound.records.types import ExtractedRecord
from trailhound.store import record_reader
from trailhound.store.database import Store
from trailhound.store.pages import PageRow
from trailhound.store.record_writer import PageRecords

URL_A, URL_B = "http://site.test/a", "http://site.test/b"


def make_page_row(url, visit=0, status="fetched", **fields):
    return PageRow(
        url,
        first_url=None,
        visit=visit,
        status=status,
        cause=None,
        detail=None,
        is_sitemap=False,
        fetched_at="now",
        **fields,
    )


def make_page_records(url, *records, objective="goods", visit=0, key=(), partition="", score=None):
    """Each of `records` is an ExtractedRecord or the data of one."""
    return PageRecords(
        objective=objective,
        key_fields=key,
        url=url,
        site="site.test",
        partition=partition,
        visit=visit,
        fetched_at="now",
        records=[
            record if isinstance(record, ExtractedRecord) else ExtractedRecord(record, "quote")
            for record in records
        ],
        score=score,
    )


def load_record_data(session, objective="goods"):
    return [record.data for record in record_reader.iter_records(session, objective)]


def load_store_identity(location):
    """Open the store at `location` with new connections, which creates or migrates it."""
    with contextlib.closing(Store(location)) as store:
        return store.identity
