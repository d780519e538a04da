"""A crawl's search index. It is in the store, and each question first adds and removes the changed pages."""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from trailhound.errors import StoreError
from trailhound.models.local.embedder import TextEmbedder
from trailhound.questions import prefilter
from trailhound.questions.indexed_page import PageContent, PageTerms, index_page
from trailhound.questions.stored_pages import TextSource, load_page
from trailhound.store import crawls, text_index
from trailhound.store.database import Store
from trailhound.store.text_index import IndexRow
from trailhound.web.html.page import Page

type ProgressCallback = Callable[[int, int], None]
"""Receives the number of pages indexed so far, and the number to index."""

_PAGES_PER_TRANSACTION = 25
_decode_terms = msgspec.msgpack.Decoder(PageTerms).decode


class IndexedPage(NamedTuple):
    """A page that can be searched."""

    source: TextSource
    url: str
    fetched_at: str
    terms: PageTerms


class SearchIndex:
    """The index of one crawl. Call `update_pages` before searching."""

    def __init__(self, store: Store, crawl_id: str, embedder: TextEmbedder) -> None:
        self.pages: list[IndexedPage] = []
        """In fetch order. A page index refers to this list."""
        self._store = store
        self._crawl_id = crawl_id
        self._embedder = embedder

    async def update_pages(
        self, sources: list[TextSource], on_progress: ProgressCallback | None = None
    ) -> None:
        """Make the stored index match `sources`, and load it. A cancelled update keeps its progress."""
        rows = await asyncio.to_thread(self._load_current_rows, sources)
        new_sources = [source for source in sources if source.version not in rows]
        for offset in range(0, len(new_sources), _PAGES_PER_TRANSACTION):
            if on_progress:
                on_progress(offset, len(new_sources))
            batch = new_sources[offset : offset + _PAGES_PER_TRANSACTION]
            for row in await asyncio.to_thread(self._index_sources, batch):
                rows[row.version] = (row.url, row.fetched_at, row.terms)
        if on_progress:
            on_progress(len(new_sources), len(new_sources))
        self.pages = []
        for source in sources:
            url, fetched_at, terms = rows.get(source.version, ("", "", b""))
            if terms:
                self.pages.append(IndexedPage(source, url, fetched_at, _decode_terms(terms)))

    def order_passages(self, question: str) -> list[tuple[int, int]]:
        """Return the page index, and the index in its page, of every passage, most promising first."""
        return prefilter.order_passages(self._embedder, question, [page.terms for page in self.pages])

    def load_content(self, page_index: int) -> PageContent:
        with crawls.open_read_session(self._store, self._crawl_id) as session:
            data = text_index.load_content(session, self.pages[page_index].source.version)
        if data is None:
            raise self._make_changed_error(page_index)
        return PageContent.decode(data)

    def load_page(self, page_index: int) -> Page | None:
        """Parse the page's stored text. Return None if a running crawl has deleted it since the update."""
        loaded = load_page(self._store, self._crawl_id, self.pages[page_index].source)
        return loaded.page if loaded else None

    def _load_current_rows(self, sources: list[TextSource]) -> dict[str, tuple[str, str, bytes]]:
        """Return `text_index.load_terms`, and delete the stored rows that belong to none of `sources`."""
        with crawls.open_read_session(self._store, self._crawl_id) as session:
            rows = text_index.load_terms(session)
        if outdated_versions := rows.keys() - {source.version for source in sources}:
            with crawls.open_write_session(self._store, self._crawl_id) as session:
                text_index.delete_rows(session, list(outdated_versions))
        return rows

    def _index_sources(self, sources: list[TextSource]) -> list[IndexRow]:
        rows = list(filter(None, map(self._build_row, sources)))
        with crawls.open_write_session(self._store, self._crawl_id) as session:
            text_index.save_rows(session, rows)
        return rows

    def _build_row(self, source: TextSource) -> IndexRow | None:
        """Return the row of `source`. That of an unreadable page has empty `terms` and `content`."""
        if (loaded := load_page(self._store, self._crawl_id, source)) is None:
            return None
        row = IndexRow(source.version, loaded.url, loaded.fetched_at, terms=b"", content=b"")
        if loaded.page is None:
            return row
        terms, content = index_page(loaded.page, self._embedder)
        return row._replace(terms=msgspec.msgpack.encode(terms), content=content.encode())

    def _make_changed_error(self, page_index: int) -> StoreError:
        return StoreError(
            f"the stored text of {self.pages[page_index].url} changed during the question; ask again"
        )
