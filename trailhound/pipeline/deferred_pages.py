"""Rebuilds the frontier entries of URLs that failed transiently, so that the workflow can requeue them."""

from collections.abc import Iterator, Sequence
from itertools import batched

import msgspec

from trailhound.engine.plan import CrawlPlan
from trailhound.engine.results import CheckpointRef, DeferredPage, ResultChunk
from trailhound.engine.state import CrawlState
from trailhound.frontier.entry import Entry, to_sitemap_url
from trailhound.frontier.outages import ProbeTarget
from trailhound.frontier.unreachable import HOST_DOWN
from trailhound.pipeline.context import CrawlContext
from trailhound.pipeline.result_chunks import SizedChunk, save_chunks
from trailhound.spec.crawl import DEFAULT_TAG
from trailhound.store import blobs, failed_pages
from trailhound.store.failed_pages import FailedUrl
from trailhound.store.session import Session
from trailhound.urls import get_host, get_site

_PAGES_PER_CHUNK = 100
_CONNECTION_CAUSES = ("connection", "dns", "proxy", "tls")
_HOST_DOWN_CAUSES = (HOST_DOWN, "robots_unavailable", *_CONNECTION_CAUSES)
"""The causes that a page also gets, without a request, if its robots.txt cannot be fetched."""


def save_deferred_page_chunks(
    context: CrawlContext, plan: CrawlPlan, checkpoint: CheckpointRef, session: Session
) -> list[SizedChunk]:
    """Store and return chunks with the transient failures that `checkpoint` counts as failed pages.

    They also have a probe target for each host that has returned a page and lacks one in `checkpoint`.
    """
    if not checkpoint.chunk_count:
        return []
    context.load_shared_state(session)
    state = _load_state(session, plan, checkpoint)
    if failed_urls := failed_pages.load_failed_urls(session):
        pending_urls = {entry.url for entry in _iter_pending_entries(session, state)}
        failed_urls = [failed for failed in failed_urls if failed.url not in pending_urls]
    hosts = {get_host(failed.url) for failed in failed_urls}
    hosts.update(key.host for key in state.frontier.top.iter_queue_keys())
    targets = _find_probe_targets(context, session, hosts - state.frontier.outages.probe_targets.keys())
    pages = build_deferred_pages(context, session, failed_urls)
    chunks = [
        *(ResultChunk(probe_targets=list(part)) for part in batched(targets, _PAGES_PER_CHUNK, strict=False)),
        *(ResultChunk(deferred_pages=list(part)) for part in batched(pages, _PAGES_PER_CHUNK, strict=False)),
    ]
    return [
        saved
        for index, chunk in enumerate(chunks)
        for saved in save_chunks(session, f"deferred-{session.crawl_row.start}-{index}", chunk)
    ]


def build_deferred_pages(
    context: CrawlContext, session: Session, failed_urls: Sequence[FailedUrl]
) -> list[DeferredPage]:
    """Return a page for each of `failed_urls`, with the site and tag of the URL that was first queued."""
    seed_tags = failed_pages.load_seed_tags(session, {failed.first_url for failed in failed_urls})
    pages = []
    for failed in failed_urls:
        tag = failed.tag or seed_tags.get(failed.first_url, DEFAULT_TAG)
        entry = Entry(
            url=failed.url,
            site=_find_site(context, failed.url),
            depth=failed.depth,
            priority=failed.priority,
            tag=context.url_policy.filter.get_tag(failed.first_url) if tag == DEFAULT_TAG else tag,
            is_sitemap=failed.url == to_sitemap_url(failed.url),
            begun=failed.first_url != failed.url or _was_requested(failed),
            via=() if failed.first_url == failed.url else (failed.first_url,),
        )
        pages.append(DeferredPage(entry, failed.cause, msgspec.json.decode(failed.ratings_json or "{}")))
    return pages


def _was_requested(failed: FailedUrl) -> bool:
    """Return whether the URL has been counted against the page limits."""
    if failed.cause not in _HOST_DOWN_CAUSES:
        return True
    return failed.rule != HOST_DOWN if failed.rule else failed.cause in _CONNECTION_CAUSES


def _find_site(context: CrawlContext, url: str) -> str:
    return context.url_policy.scope.find_site(get_host(url)) or get_site(url)


def _load_state(session: Session, plan: CrawlPlan, checkpoint: CheckpointRef) -> CrawlState:
    state = CrawlState(plan)
    names = [blobs.make_checkpoint_chunk_name(checkpoint.number, i) for i in range(checkpoint.chunk_count)]
    state.restore_checkpoint(b"".join(blobs.load_blob(session, name) for name in names), now=0)
    return state


def _iter_pending_entries(session: Session, state: CrawlState) -> Iterator[Entry]:
    """Yield the entries that the workflow will fetch anyway, including those that it keeps in the store."""
    yield from state.iter_pending_entries()
    for name in state.frontier.queue.segments:
        yield from msgspec.json.decode(blobs.load_blob(session, name), type=list[Entry])
    for name in state.stored_chunk_names:
        chunk = msgspec.json.decode(blobs.load_blob(session, name), type=ResultChunk)
        yield from (page.entry for page in chunk.deferred_pages)


def _find_probe_targets(context: CrawlContext, session: Session, hosts: set[str]) -> list[ProbeTarget]:
    targets: dict[str, ProbeTarget] = {}
    for url in failed_pages.iter_fetched_urls(session) if hosts else ():
        if (host := get_host(url)) in hosts and host not in targets:
            targets[host] = ProbeTarget(url, _find_site(context, url))
            if len(targets) == len(hosts):
                break
    return list(targets.values())
