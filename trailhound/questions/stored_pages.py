"""Lists and parses the pages of which a crawl has text: a response body, or a record with Markdown."""

import hashlib
import logging
from importlib.metadata import version
from typing import NamedTuple

from trailhound.models.local.installer import get_model_directory
from trailhound.spec import CrawlSpec
from trailhound.spec.crawl import PAGES_OBJECTIVE
from trailhound.store import crawls, pages, text_index
from trailhound.store.database import Store
from trailhound.store.session import Session
from trailhound.web.html.page import Page, UnreadableError, parse_page

_INDEX_FORMAT = 1
"""Increment it when `indexed_page` changes. A new release or a new model also rebuilds the index."""
logger = logging.getLogger("trailhound")


class TextSource(NamedTuple):
    """Where the store has the text of one page."""

    key: str
    """The URL of a body, or the identity of a record."""
    is_record: bool
    version: str
    """A hash that changes with the text, and with the code that indexes it."""


class LoadedPage(NamedTuple):
    """A `TextSource` after parsing."""

    url: str
    fetched_at: str
    page: Page | None
    """None if the text cannot be parsed, such as a JSON response."""


def list_text_sources(session: Session, spec: CrawlSpec) -> list[TextSource]:
    """Return the source of each page that has text, in fetch order."""
    prefix = f"{_INDEX_FORMAT} {version('trailhound')} {get_model_directory().name}"

    def make_source(key: str, content_version: str, *, is_record: bool) -> TextSource:
        digest = hashlib.blake2b(f"{prefix} {content_version}".encode(), digest_size=12)
        return TextSource(key, is_record, digest.hexdigest())

    records = [] if spec.objectives else text_index.list_record_versions(session, PAGES_OBJECTIVE)
    return [
        *(make_source(*row, is_record=True) for row in records),
        *(make_source(*row, is_record=False) for row in text_index.list_body_versions(session)),
    ]


def load_page(store: Store, crawl_id: str, source: TextSource) -> LoadedPage | None:
    """Load and parse `source`. Return None if it was deleted after it was listed."""
    with crawls.open_read_session(store, crawl_id) as session:
        record = text_index.load_record_source(session, source.key) if source.is_record else None
        body = None if source.is_record else pages.load_body(session, source.key)
    if body is not None:
        return LoadedPage(
            source.key, body.fetched_at, _parse_text(source.key, body.content, body.content_type)
        )
    if record is None:
        return None
    # A handler can collect records of any shape under the name `pages`.
    data = record.data if isinstance(record.data, dict) else {}
    page = None
    if isinstance(markdown := data.get("text"), str):
        page = _parse_text(record.url, markdown.encode(errors="replace"), "text/markdown; charset=utf-8")
    if page is not None and isinstance(title := data.get("title"), str):
        page.title = title or page.title
    return LoadedPage(record.url, record.fetched_at, page)


def _parse_text(url: str, content: bytes, content_type: str) -> Page | None:
    """Return the page with its blocks computed, or None if that fails. One page must not fail a question."""
    try:
        page = parse_page(url, content, content_type)
        _ = page.all_blocks
    except UnreadableError:
        return None
    except Exception:
        logger.exception("unexpected exception while parsing %s", url)
        return None
    return page
