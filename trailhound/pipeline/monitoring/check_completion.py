"""Ends a check: applies its real changes to the crawl, stores its outcome and deletes its scratch crawl.

All of that is one transaction, so each change is logged exactly once, and a failed check changes nothing.
"""

from collections import Counter
from collections.abc import Collection

import msgspec

from trailhound.engine.jobs import FinishCheckJob
from trailhound.engine.plan import CrawlRef
from trailhound.engine.results import FinishCheckResult
from trailhound.monitoring import problems
from trailhound.monitoring.link_graph import decode_links, encode_hashes, hash_url
from trailhound.monitoring.outcome import CheckOutcome, group_problems
from trailhound.pipeline.config import CrawlConfig
from trailhound.pipeline.context import CrawlContextCache
from trailhound.pipeline.download import format_current_time
from trailhound.pipeline.monitoring.check_startup import CheckInput
from trailhound.pipeline.monitoring.comparison import PageComparison
from trailhound.pipeline.monitoring.promoted_duplicates import save_ownership
from trailhound.pipeline.monitoring.stored_summary import update_summary
from trailhound.pipeline.storage import CrawlStorage
from trailhound.progress import Progress, create_initial_progress, has_unfollowed_links
from trailhound.registry import Registry
from trailhound.spec import parse_spec
from trailhound.store import checks, crawls, page_history, pages, record_reader, scratch_crawls, staged_pages
from trailhound.store.checks import CheckSettings
from trailhound.store.record_writer import RecordWriter
from trailhound.store.session import Session

_MAX_REDIRECT_HOPS = 20


async def finish_check(
    contexts: CrawlContextCache, scratch: CrawlRef, job: FinishCheckJob
) -> FinishCheckResult:
    """Apply the check that has run in `scratch`, and return its outcome. A repeat returns the same."""
    await contexts.check_store(scratch.id, scratch.store_id)
    storage = CrawlStorage(contexts.store, crawls.get_checked_id(scratch.id), start_number=None)
    return await storage.write(lambda crawl: _finish_once(crawl, scratch, job, contexts.registry))


def _finish_once(crawl: Session, ref: CrawlRef, job: FinishCheckJob, registry: Registry) -> FinishCheckResult:
    if outcome := checks.load_outcome_by_start(crawl, ref.start_number):
        return FinishCheckResult(msgspec.to_builtins(outcome))
    scratch = crawls.join_session(crawl, ref.id, locks=True)
    settings = checks.get_check_settings(scratch)
    if settings is None or scratch.crawl_row.start != ref.start_number:
        raise crawls.SupersededError(
            f"another check of the crawl {crawl.crawl_row.id!r} has replaced this one"
        )
    latest, last_sequence = checks.load_latest_outcome(crawl), record_reader.load_last_sequence(crawl)
    outcome = CheckOutcome(
        number=latest.number + 1 if latest else 1,
        status="failed",
        started_at=settings.started_at,
        finished_at=format_current_time(),
        model_calls=scratch.crawl_row.calls,
        error=job.error,
        after_sequence=last_sequence,
        last_sequence=last_sequence,
    )
    if crawl.crawl_row.start != settings.crawl_start:
        outcome.error = f"the crawl {settings.crawl_id!r} was started again during the check"
    if outcome.error is None:
        config = CrawlConfig(parse_spec(crawls.load_spec(scratch)), registry)
        application = _CheckApplication(config, settings, scratch=scratch, crawl=crawl)
        if application.comparison.needs_links and not settings.reads_missing_links:
            next_input = CheckInput(
                check=settings.crawl_id,
                accept=settings.accepts_problems,
                is_awaited=settings.is_awaited,
                reads_missing_links=True,
            )
            return FinishCheckResult(next_inputs=f"[{next_input.model_dump_json()}]")
        application.apply_changes(outcome)
    scratch_crawls.copy_shared_rows(scratch, crawl)
    checks.save_outcome(crawl, outcome, start=ref.start_number, is_reported=not settings.is_awaited)
    crawls.delete_crawl_rows(scratch)
    return FinishCheckResult(msgspec.to_builtins(outcome))


class _CheckApplication:
    """Compares what a check has read with its crawl, and applies the result."""

    def __init__(
        self, config: CrawlConfig, settings: CheckSettings, *, scratch: Session, crawl: Session
    ) -> None:
        self._config, self._settings, self._scratch, self._crawl = config, settings, scratch, crawl
        self._progress: Progress = crawls.load_progress(scratch) or create_initial_progress()
        self._visited_urls = scratch_crawls.load_visited_urls(scratch)
        self._known_pages = scratch_crawls.load_pages_to_check(crawl)
        self._mark_unread_pages()
        staged = [
            page
            for site in sorted(staged_pages.load_sites(scratch))
            for page in staged_pages.pop_site_pages(scratch, site)
        ]
        self.comparison = PageComparison(
            config,
            staged,
            reading=scratch,
            stored=crawl,
            # A link may have moved to a new page that the check did not get to.
            removes_unlinked=settings.is_exhaustive and not has_unfollowed_links(self._progress),
            accepts_problems=settings.accepts_problems,
        )

    def apply_changes(self, outcome: CheckOutcome) -> None:
        """Write the trusted pages and their records to the crawl, and describe the result in `outcome`."""
        crawl, comparison = self._crawl, self.comparison
        writer = RecordWriter(crawl)
        writer.replace_records(comparison.list_records_to_write())
        save_ownership(self._scratch, comparison.promotions, comparison.unlinked_urls)
        trusted_urls = self._visited_urls - comparison.problems.keys()
        known_rows = pages.load_pages(crawl, list(trusted_urls))
        rows = pages.load_pages(self._scratch, list(trusted_urls - comparison.unlinked_urls))
        read_urls = {url for url, row in rows.items() if row.status == "fetched" and not row.is_sitemap}
        scratch_crawls.copy_page_rows(self._scratch, crawl, trusted_urls)
        page_history.save_problems(crawl, comparison.problems)
        page_history.mark_unlinked(crawl, comparison.unlinked_urls)
        self._forget_unfollowed_links(trusted_urls)
        self._restore_links_of_pending_removals(trusted_urls)
        pages.reset_visit_numbers(crawl)

        counts = Counter(change.change for change in writer.changes)
        outcome.added, outcome.changed, outcome.removed = (
            counts["added"],
            counts["changed"],
            counts["removed"],
        )
        outcome.checked_pages, outcome.new_pages = len(read_urls), len(read_urls - known_rows.keys())
        outcome.problems = group_problems(self._list_reported_problems())
        outcome.status = "incomplete" if outcome.problems else "complete"
        outcome.last_sequence = record_reader.load_last_sequence(crawl)
        if writer.stored_records:
            update_summary(crawl, self._config)

    def _mark_unread_pages(self) -> None:
        """Give a problem to each page that had content, and was not requested to the end of its redirects."""
        was_cut_short = self._progress["ended_by"] in ("user", "budget", "max_seconds")
        urls = [row.url for row in self._known_pages if row.status in ("fetched", "moved")]
        final_rows = {
            url: self._follow_redirects(row) for url, row in pages.load_pages(self._scratch, urls).items()
        }
        unread_urls = [
            url for url, row in final_rows.items() if row is None or row.url not in self._visited_urls
        ]
        problem = problems.NOT_READ if was_cut_short else problems.OUTAGE
        page_history.save_problems(self._scratch, dict.fromkeys(unread_urls, problem))

    def _follow_redirects(self, row: pages.PageRow) -> pages.PageRow | None:
        """Return the row at which the redirects from `row` end, or None if that page was not requested."""
        for _ in range(_MAX_REDIRECT_HOPS):
            if row.status != "moved" or row.url not in self._visited_urls:
                break
            if (target := pages.load_pages(self._scratch, [row.detail or ""]).get(row.detail or "")) is None:
                return None
            row = target
        return row

    def _list_reported_problems(self) -> dict[str, str]:
        """Return the problems without those of new redirect targets, whose source pages have the same."""
        rows = pages.load_pages(self._scratch, list(self.comparison.problems))
        known_urls = {row.url for row in self._known_pages}
        return {
            url: problem
            for url, problem in self.comparison.problems.items()
            if url in known_urls or rows[url].first_url not in self.comparison.problems
        }

    def _forget_unfollowed_links(self, trusted_urls: Collection[str]) -> None:
        """Drop the new links whose pages were not read, so that the next check finds them again."""
        comparison = self.comparison
        is_cut_short = self._progress["ended_by"] != "exhausted"
        if not (is_cut_short or has_unfollowed_links(self._progress) or comparison.problems):
            return
        known_hashes = set(map(hash_url, scratch_crawls.load_logged_urls(self._crawl)))
        urls = [url for url in comparison.staged if url in trusted_urls]
        for url, row in pages.load_pages(self._crawl, urls).items():
            previous = comparison.staged[url].previous_row
            links = decode_links(row.links)
            unfollowed = links - known_hashes - decode_links(previous and previous.links)
            if unfollowed and ((previous and previous.links is not None) or self._settings.is_exhaustive):
                self._replace_links(url, links - unfollowed)

    def _restore_links_of_pending_removals(self, trusted_urls: Collection[str]) -> None:
        """Keep those pages linked, or a later check would remove them while the linking page has a fault."""
        if not (self._settings.is_exhaustive and self.comparison.pending_removal_urls):
            return
        staged, hashes = self.comparison.staged, set(map(hash_url, self.comparison.pending_removal_urls))
        for url, row in pages.load_pages(self._crawl, [url for url in staged if url in trusted_urls]).items():
            previous, links = staged[url].previous_row, decode_links(row.links)
            if lost_links := (decode_links(previous and previous.links) & hashes) - links:
                self._replace_links(url, links | lost_links)

    def _replace_links(self, url: str, links: set[int]) -> None:
        """Store `links` for the page, and clear its validators so that the next check reads it in full."""
        page_history.update_page(
            self._crawl, url, links=encode_hashes(sorted(links)), etag=None, last_modified=None
        )
