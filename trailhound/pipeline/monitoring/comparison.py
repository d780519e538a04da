"""Compares staged pages with a crawl's records, and decides which of them to write."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial

from msgspec.structs import replace

from trailhound.monitoring import page_faults, problems, site_faults
from trailhound.monitoring.link_graph import decode_links
from trailhound.monitoring.listing_edges import (
    EdgeRecords,
    find_edge_records,
    get_listing_key,
    get_page_position,
)
from trailhound.monitoring.page_versions import PageVersions, RecordVersions, list_filled_fields
from trailhound.objectives.evidence import MAX_PASSAGES
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.download import format_current_time
from trailhound.pipeline.monitoring.passages import get_min_logged_score, select_passages
from trailhound.pipeline.monitoring.promoted_duplicates import find_promotions
from trailhound.pipeline.monitoring.unlinked_pages import LinkComparison
from trailhound.records.types import ExtractedRecord, ExtractionResult
from trailhound.store import page_history, pages
from trailhound.store.record_writer import PageRecords
from trailhound.store.session import Session
from trailhound.store.staged_pages import StagedPage
from trailhound.urls import get_site


class PageComparison:
    """Sorts `staged` pages into real changes and faults. It writes nothing.

    `reading` is the crawl that has the pages' new rows, and `stored` the one that has the records. They
    differ in a check. `removes_unlinked` says that the crawl knows every page that could link to another.
    """

    def __init__(
        self,
        config: CrawlConfig,
        staged: Sequence[StagedPage],
        *,
        reading: Session,
        stored: Session,
        removes_unlinked: bool,
        accepts_problems: bool = False,
    ) -> None:
        self._config, self._reading, self._stored = config, reading, stored
        self._accepts_problems, self._removes_unlinked = accepts_problems, removes_unlinked
        self.staged = {page.url: page for page in staged}
        self._rows = pages.load_pages(reading, list(self.staged))
        self._old_records = page_history.load_page_records(stored, list(self.staged))
        self._versions = {page.url: self._build_versions(page) for page in staged}
        self._load_sources = cache(lambda site: list(page_history.iter_site_sources(stored, site)))
        self.problems = page_history.load_problems(reading)
        """By URL, including the pages whose request failed. These pages keep their records."""
        self.unlinked_urls: set[str] = set()
        self.relinked_urls: set[str] = set()
        """The pages that are marked as unlinked, and are linked again."""
        self.pending_removal_urls: set[str] = set()
        """The pages that seem unlinked, but keep their records because an unread page may link to them."""
        self.needs_links = False
        """Whether pages seem unlinked, but the links of other pages are not stored."""
        self._versions_by_site = defaultdict(list)
        for page in staged:
            self._versions_by_site[page.site].append(self._versions[page.url])
        self._find_problems()
        self.promotions = find_promotions(
            self.staged,
            reading=reading,
            stored=stored,
            unlinked_urls=self.unlinked_urls,
            problem_urls=self.problems,
        )

    def list_records_to_write(self) -> list[PageRecords]:
        """Return the records of the trusted pages, and empty extractions for those that are gone."""
        batch, promoted_records = [], dict(self.promotions)
        for url, page in self.staged.items():
            if url in promoted_records:
                batch += [
                    self._make_records(self._rows[url], name, promoted_records[url].get(name, []))
                    for name in {**page.records, **promoted_records[url]}
                ]
            elif url not in self.problems and url not in self.unlinked_urls:
                batch += [self._adjust_records(records) for records in page.records.values()]
        rows = pages.load_pages(self._reading, sorted(self.unlinked_urls))
        for url, old in sorted(page_history.load_page_records(self._stored, list(rows)).items()):
            batch += [self._make_records(rows[url], name, []) for name in old if old[name]]
        return [self._limit_logged_passages(records) for records in batch]

    def _limit_logged_passages(self, records: PageRecords) -> PageRecords:
        objective = self._config.objectives.get(records.objective)
        if not (objective and objective.is_text and self._config.ranks_passages):
            return records
        top_scores = self._load_top_scores(records)
        return replace(records, min_logged_score=get_min_logged_score(objective, top_scores))

    def _load_top_scores(self, records: PageRecords) -> list[float]:
        site = records.site if self._config.spec.per_site else None
        return page_history.load_top_scores(self._stored, records.objective, site, MAX_PASSAGES)

    def _make_records(
        self, row: pages.PageRow, objective: str, records: list[ExtractedRecord]
    ) -> PageRecords:
        page_records = self._config.make_page_records(
            objective,
            ExtractionResult(records),
            url=row.url,
            site=row.site or get_site(row.url),
            visit=row.visit,
            fetched_at=format_current_time(),
        )
        scores = [record.score for record in records if record.score is not None]
        return (
            replace(page_records, score=max(scores))
            if scores and self._config.ranks_passages
            else page_records
        )

    def _find_problems(self) -> None:
        for url, page in self.staged.items():
            if page.pending_objectives or any(records.is_partial for records in page.records.values()):
                self.problems[url] = problems.NOT_READ
        for site, site_pages in self._versions_by_site.items():
            read_pages = [page for page in site_pages if page.url not in self.problems]
            faults = page_faults.find_page_faults(read_pages, partial(self._load_coverage, site))
            for url, problem in faults.items():
                self._add_problem(url, problem)
        for url, page in self.staged.items():
            if page.replacement_url in self.problems:
                self.problems[url] = self.problems[page.replacement_url]
        unlinked_urls = self._find_unlinked_urls()
        for site, site_pages in self._versions_by_site.items():
            self._find_site_problems(site, site_pages, unlinked_urls)
        self.unlinked_urls = self._find_unlinked_urls()
        if not self._accepts_problems:
            self._keep_unlinked_sites()
        for url in self.unlinked_urls:
            self.problems.pop(url, None)

    def _find_site_problems(self, site: str, site_pages: list[PageVersions], unlinked_urls: set[str]) -> None:
        trusted = [page for page in site_pages if page.url not in self.problems]
        gone = [page for page in trusted if page.is_gone and page.url not in unlinked_urls]
        if gone:
            for url in site_faults.find_missing_pages(gone, len(self._list_record_urls(site))):
                self._add_problem(url, problems.PAGES_MISSING)
        trusted = [page for page in trusted if page.url not in self.problems]
        unread = list(self._iter_unread_pages(trusted, unlinked_urls))
        for url in list(site_faults.iter_incomplete_listings(trusted, unread)):
            self._add_problem(url, problems.LISTING_INCOMPLETE)

    def _keep_unlinked_sites(self) -> None:
        """Where most of a site's pages have lost their links but still exist, report that and keep them."""
        urls_by_site = defaultdict(set)
        for url, row in pages.load_pages(self._reading, list(self._list_unreplaced_urls())).items():
            if row.status == "fetched" and not (url in self._versions and self._versions[url].is_gone):
                urls_by_site[row.site or get_site(url)].add(url)
        for site, urls in urls_by_site.items():
            record_urls = self._list_record_urls(site)
            if site_faults.is_most_of_site_unlinked(len(urls & record_urls), len(record_urls)):
                self.unlinked_urls -= urls
                self.problems |= dict.fromkeys(urls, problems.LINKS_MISSING)

    def _list_unreplaced_urls(self) -> set[str]:
        """Return the unlinked pages whose content has not moved to a linked page."""
        linked_urls = self.staged.keys() - self.unlinked_urls - self.problems.keys()
        urls = self.unlinked_urls - {self.staged[url].owner_url for url in linked_urls}
        unlinked_pages = list(self._iter_stored_pages(list(urls)))
        linked_pages = [self._versions[url] for url in linked_urls]
        return urls - set(site_faults.iter_moved_pages(unlinked_pages, linked_pages))

    def _list_record_urls(self, site: str) -> set[str]:
        return {source.url for _, sources in self._load_sources(site) for source in sources}

    def _add_problem(self, url: str, problem: str) -> None:
        if not (self._accepts_problems and problem in problems.ACCEPTABLE_PROBLEMS):
            self.problems[url] = problem

    @cached_property
    def _links(self) -> LinkComparison:
        return LinkComparison(self._reading, self.staged)

    def _find_unlinked_urls(self) -> set[str]:
        """Return the pages that nothing trusted links to. A handler's pages need no link."""
        may_have_changed = self._reading is not self._stored or any(
            page.old_links != page.new_links or self._rows[url].problem == problems.UNLINKED
            for url, page in self._versions.items()
        )
        if self._config.registry.handlers or not may_have_changed:
            return set()
        urls, is_certain = self._links.find_unlinked_pages(self.problems.keys() & self.staged.keys())
        self.relinked_urls = self._links.marked_urls - urls
        # A link may have moved to a new page that could not be read.
        may_remove = self._removes_unlinked and not any(
            row.visit == 0 and url not in urls
            for url, row in pages.load_pages(self._reading, list(self.problems)).items()
        )
        self.needs_links = may_remove and not is_certain and bool(urls - self._links.new_urls)
        if may_remove and is_certain:
            self.pending_removal_urls = set()
        else:
            self.pending_removal_urls = urls - self._links.new_urls - self._links.marked_urls
        return urls - self.pending_removal_urls

    def _iter_unread_pages(
        self, trusted: list[PageVersions], unlinked_urls: set[str]
    ) -> Iterator[PageVersions]:
        """Return the pages with a problem that may belong to the same listing as one of `trusted`."""
        keys = {get_listing_key(page.url) for page in trusted}
        unread_urls = self.problems.keys() - unlinked_urls
        if self._removes_unlinked and unread_urls:
            # An expired cursor's page keeps its records while the page that replaces it cannot be read.
            unread_urls |= self.pending_removal_urls - self.staged.keys()
        urls = [url for url in unread_urls if get_listing_key(url) in keys]
        return self._iter_stored_pages(urls)

    def _iter_stored_pages(self, urls: list[str]) -> Iterator[PageVersions]:
        """Yield each of `urls` with only its earlier records."""
        old_records = page_history.load_page_records(self._stored, urls)
        for url in urls:
            records = [
                self._pair_records(name, [record.data for record in old], None)
                for name, old in old_records.get(url, {}).items()
            ]
            yield PageVersions(url, records)

    def _build_versions(self, page: StagedPage) -> PageVersions:
        previous, old = page.previous_row, self._old_records.get(page.url, {})
        versions = PageVersions(
            url=page.url,
            records=[
                self._pair_records(name, [record.data for record in old.get(name, ())], records)
                for name, records in page.records.items()
            ],
            snapshot=page.snapshot,
            old_title=previous.title if previous else None,
            old_links=decode_links(previous and previous.links),
            new_links=decode_links(self._rows[page.url].links),
            is_gone=page.is_gone,
            replacement_url=page.replacement_url,
        )
        versions.is_gone |= page_faults.is_discontinued(versions)
        return versions

    def _pair_records(self, name: str, old_data: list[object], new: PageRecords | None) -> RecordVersions:
        objective = self._config.objectives.get(name)
        return RecordVersions(
            objective=name,
            old=old_data,
            new=[record.data for record in new.records] if new else [],
            key_fields=list(objective.key) if objective else [],
            refused_fields=frozenset(refusal.field for refusal in new.refusals) if new else frozenset(),
            is_text=objective is None or objective.is_text,
        )

    def _load_coverage(self, site: str, objective: str, field: str) -> page_faults.FieldCoverage:
        urls_by_record = [
            {source.url for source in sources if field in list_filled_fields([source.data])}
            for name, sources in self._load_sources(site)
            if name == objective
        ]
        filled_count = sum(1 for urls in urls_by_record if urls)
        other_urls = set().union(*urls_by_record) - self.staged.keys() - self.problems.keys()
        return page_faults.FieldCoverage(2 * filled_count > len(urls_by_record), bool(other_urls))

    @cached_property
    def _edge_records(self) -> dict[tuple[str, str], EdgeRecords]:
        """By listing key and objective, for the listings that continue on a page that was never read."""
        if self._removes_unlinked:
            return {}
        later_urls = {url for page in self.staged.values() for url in page.later_page_urls}
        open_keys = set(
            map(get_listing_key, later_urls - pages.load_pages(self._reading, list(later_urls)).keys())
        )
        listings = defaultdict(list)
        for url in sorted(self.staged.keys() - self.problems.keys(), key=get_page_position):
            for versions in self._versions[url].records:
                if get_listing_key(url) in open_keys and len(versions.old) > 1 and not versions.is_text:
                    listings[get_listing_key(url), versions.objective].append(versions)
        return {key: find_edge_records(listing) for key, listing in listings.items()}

    def _adjust_records(self, records: PageRecords) -> PageRecords:
        """Return `records`, emptied if the page is gone, and without the noise of ranking passages again."""
        page, config = self._versions[records.url], self._config
        if page.is_gone:
            return replace(records, records=[])
        old = self._old_records.get(records.url, {}).get(records.objective, [])
        if edge := self._edge_records.get((get_listing_key(records.url), records.objective)):
            get_label = next(item for item in page.records if item.objective == records.objective).get_label
            kept = [record for record in records.records if get_label(record.data) not in edge.pulled_in]
            return replace(
                records,
                records=kept + [record for record in old if get_label(record.data) in edge.pushed_out],
            )
        if records.score is None:
            return records
        passages = select_passages(
            config.objectives[records.objective],
            old,
            records.records,
            shown=[record for record in old if page.shows_value(record.quote)],
            top_scores=self._load_top_scores(records),
        )
        return replace(records, records=passages)
