"""Offers the links that the trap rule rejected to a new start of the crawl, whose limit may be higher."""

from itertools import batched

from trailhound.engine.results import ResultChunk
from trailhound.frontier.traps import NO_NEW_CONTENT
from trailhound.objectives.rating_queue import DiscoveredUrl
from trailhound.pipeline.result_chunks import SizedChunk, drop_oversized_links, save_chunks
from trailhound.pipeline.url_policy import UrlPolicy
from trailhound.pipeline.url_variants import find_variant_urls
from trailhound.store import url_log
from trailhound.store.session import Session
from trailhound.urls import get_host, get_site

_BATCH_SIZE = 5000
_UNKNOWN_STALE_DEPTH = 100
"""The URL log does not have a link's `stale_depth`. With this value, the link is exempt from no budget."""


def save_cut_links(session: Session, policy: UrlPolicy) -> list[SizedChunk]:
    """Store and return chunks with every unfetched link that the URL log has as cut by the trap rule."""
    chunks: list[SizedChunk] = []
    for index, rows in enumerate(
        batched(url_log.reopen_rejected(session, NO_NEW_CONTENT), _BATCH_SIZE, strict=False)
    ):
        urls = [
            DiscoveredUrl(
                row.url,
                policy.scope.find_site(get_host(row.url)) or get_site(row.url),
                row.depth,
                row.priority,
                tag=policy.filter.get_tag(row.url),
                parent=row.parent or row.url,
                stale_depth=_UNKNOWN_STALE_DEPTH,
                is_variant=bool(find_variant_urls(row.parent or row.url, [row.url])),
            )
            for row in rows
        ]
        name = f"cut-{session.crawl_row.start}-{index:05}"
        chunks = drop_oversized_links(chunks + save_chunks(session, name, ResultChunk(urls=urls)))
    return chunks
