"""Marks a batch's stale pages and suspect links, on which the workflow's trap layer acts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache

from msgspec.structs import replace

from trailhound.frontier.entry import FetchStatus
from trailhound.frontier.url_patterns import get_url_pattern
from trailhound.objectives.rating_queue import DiscoveredUrl
from trailhound.pipeline.content_history import ContentHistory, PageEvidence, Verdict
from trailhound.pipeline.link_collector import LinkCollector
from trailhound.pipeline.page_processor import ProcessedPage
from trailhound.pipeline.url_variants import find_variant_urls, is_other_page_of_listing
from trailhound.store.session import Session


def mark_trap_evidence(
    session: Session, history: ContentHistory, pages: Sequence[ProcessedPage], links: LinkCollector
) -> list[ProcessedPage]:
    """Return `pages` with their verdicts applied, and set `stale_depth` on the suspect URLs of `links`."""
    links_by_parent: defaultdict[str | None, list[DiscoveredUrl]] = defaultdict(list)
    for discovered in links.urls:
        if not discovered.is_sitemap:
            links_by_parent[discovered.parent].append(discovered)
    evidence = {
        index: PageEvidence(page.download.entry, fingerprints, _may_be_trap(page, links_by_parent))
        for index, page in enumerate(pages)
        if page.parsed and (fingerprints := page.parsed.fingerprints)
    }
    verdicts = dict(zip(evidence, history.judge_pages(session, list(evidence.values())), strict=True))
    # A page without a verdict, such as a revisited one, is as suspect as the link that led to it.
    are_productive = [
        verdicts[index] == "productive" if index in verdicts else not page.download.entry.stale_depth
        for index, page in enumerate(pages)
    ]
    links.suspect_urls = _mark_suspect_links(pages, are_productive, links_by_parent)
    return [_apply_verdict(page, verdicts.get(index)) for index, page in enumerate(pages)]


def _may_be_trap(page: ProcessedPage, links_by_parent: Mapping[str | None, list[DiscoveredUrl]]) -> bool:
    entry = page.download.entry
    if entry.stale_depth or not (page_links := links_by_parent.get(entry.url)):
        return entry.stale_depth > 0
    return get_url_pattern(entry.url) in (get_url_pattern(discovered.url) for discovered in page_links)


def _apply_verdict(page: ProcessedPage, verdict: Verdict | None) -> ProcessedPage:
    if verdict == "refetch":
        return ProcessedPage(page.download, FetchStatus("returned"))
    return replace(page, fetch_status=replace(page.fetch_status, stale=True)) if verdict == "stale" else page


def _mark_suspect_links(
    pages: Sequence[ProcessedPage],
    are_productive: Sequence[bool],
    links_by_parent: Mapping[str | None, list[DiscoveredUrl]],
) -> set[str]:
    """Set `is_variant` and `stale_depth` on the links, and return the URLs of the suspect ones."""

    @cache
    def get_variant_urls(index: int) -> dict[str, int]:
        entry = pages[index].download.entry
        return {} if entry.is_sitemap else find_variant_urls(entry.url, pages[index].urls)

    def is_trusted(index: int, url: str) -> bool:
        source_url = pages[index].download.entry.url
        return are_productive[index] and (
            url not in get_variant_urls(index) or is_other_page_of_listing(source_url, url)
        )

    suspect_links = []
    for index, page in enumerate(pages):
        entry = page.download.entry
        for discovered in links_by_parent.get(entry.url, ()):
            # A cursor looks like a session id, but the page has named it as the next one.
            variant_urls = {} if discovered.is_next_page else get_variant_urls(index)
            discovered.is_variant = discovered.url in variant_urls
            discovered.session_key = variant_urls.get(discovered.url, 0)
            discovered.stale_depth = 0
            if not (are_productive[index] if discovered.is_next_page else is_trusted(index, discovered.url)):
                discovered.stale_depth = 1 if are_productive[index] else entry.stale_depth + 1
                suspect_links.append(discovered)
    # The collector keeps only the batch's first link to a URL, and a later page may vouch for it.
    suspect_urls = {discovered.url for discovered in suspect_links}
    for index, page in enumerate(pages):
        if suspect_urls and are_productive[index]:
            suspect_urls -= {url for url in suspect_urls.intersection(page.urls) if is_trusted(index, url)}
    for discovered in suspect_links:
        if discovered.url not in suspect_urls:
            discovered.stale_depth = 0
    return suspect_urls
