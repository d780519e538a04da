"""Reads a crawl from the store, without a worker or a Temporal server."""

from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

from trailhound.errors import InputError, UnknownCrawlError
from trailhound.monitoring.outcome import CheckOutcome, Problem, group_problems
from trailhound.progress import EvidenceByObjective, Progress
from trailhound.records.types import Change, Record, SiteResult
from trailhound.spec import CrawlSpec, Selectors, parse_spec
from trailhound.spec.crawl import PAGES_OBJECTIVE
from trailhound.store import (
    checks,
    crawls,
    learned_selectors,
    page_history,
    record_reader,
    refusals,
    site_results,
)
from trailhound.store.database import Store
from trailhound.store.session import Session


class StoredCrawl:
    """A read-only view of one crawl in a store. Reading a crawl that is absent raises UnknownCrawlError."""

    def __init__(self, crawl_id: str, store: Store | None = None) -> None:
        self.id = crawl_id
        self.store = store or Store()

    def check_exists(self) -> None:
        """Raise UnknownCrawlError unless the crawl is in the store and a worker has opened it."""
        with crawls.open_read_session(self.store, self.id) as session:
            if crawls.load_progress(session) is None:
                raise self._make_not_opened_error()

    def load_spec(self) -> CrawlSpec:
        """Return the spec of the latest start. A long list of seeds is truncated."""
        with crawls.open_read_session(self.store, self.id) as session:
            spec = crawls.load_spec(session)
        if spec is None:
            raise self._make_not_opened_error()
        return parse_spec(spec)

    def load_progress(self) -> Progress:
        """Return the stored progress, which lags a running crawl by about a second."""
        with crawls.open_read_session(self.store, self.id) as session:
            progress = crawls.load_progress(session)
        if progress is None:
            raise self._make_not_opened_error()
        return progress

    def load_evidence(self) -> EvidenceByObjective:
        """Return the evidence as of the last checkpoint."""
        with crawls.open_read_session(self.store, self.id) as session:
            return crawls.load_evidence(session)

    def load_updated_at(self) -> float:
        """Return when the progress was last stored, in seconds since the epoch, or 0 if it never was."""
        summaries = crawls.list_crawls(self.store)
        return next((summary.updated_at for summary in summaries if summary.id == self.id), 0)

    def load_objective_names(self, objective: str | None = None) -> list[str]:
        """Return the names of all objectives, or only `objective`. Raise InputError if that is unknown."""
        names = self.load_spec().objective_names
        if objective is not None and objective not in names:
            raise InputError(f"there is no objective {objective!r}; the crawl has {', '.join(names)}")
        return names if objective is None else [objective]

    def iter_records(self, objective: str | None = None) -> Iterator[Record]:
        """Yield the records of `objective`, or of all objectives in the spec's order."""
        names = self.load_objective_names(objective)
        with crawls.open_read_session(self.store, self.id) as session:
            for name in names:
                yield from record_reader.attach_metadata(session, record_reader.iter_records(session, name))

    def iter_changes(self, since: int | datetime = 0) -> Iterator[Change]:
        """Yield the changes after the sequence number `since`, or from that time on, oldest first."""
        with crawls.open_read_session(self.store, self.id) as session:
            if isinstance(since, int):
                yield from record_reader.iter_changes(session, since)
                return
            start_time = since.astimezone().replace(microsecond=0)
            for change in record_reader.iter_changes(session):
                if datetime.fromisoformat(change.fetched_at) >= start_time:
                    yield change

    def load_problems(self) -> list[Problem]:
        """Return the pages that the latest check or revisit could not compare, grouped by reason."""
        with crawls.open_read_session(self.store, self.id) as session:
            return group_problems(page_history.load_problems(session))

    def load_last_check(self) -> CheckOutcome | None:
        with crawls.open_read_session(self.store, self.id) as session:
            return checks.load_latest_outcome(session)

    def load_selectors(self) -> dict[str, dict[str, Selectors]]:
        """Return the learned selectors, by objective and template."""
        with crawls.open_read_session(self.store, self.id) as session:
            return learned_selectors.load_all_selectors(session)

    def learn_page_selectors(self, objective: str) -> list[Selectors]:
        """Return selectors that give the model's records for `objective` on one stored page of each site."""
        from trailhound.client.page_selectors import learn_page_selectors  # Slow to import.

        spec = self.load_spec()
        definition = next((each for each in spec.objectives if each.name == objective), None)
        with crawls.open_read_session(self.store, self.id) as session:
            return learn_page_selectors(session, spec, definition) if definition else []

    def load_site_results(self, objective: str | None = None) -> list[SiteResult]:
        """Return the result of each seed's site for `objective`, or for all objectives."""
        names, progress = self.load_objective_names(objective), self.load_progress()
        with crawls.open_read_session(self.store, self.id) as session:
            return [
                result for name in names for result in site_results.load_site_results(session, name, progress)
            ]

    def load_refusals(self, objective: str, max_samples: int) -> refusals.RefusalSummary:
        """Return the numbers of records and values that `objective` refused, with samples."""
        with crawls.open_read_session(self.store, self.id) as session:
            return refusals.load_refusal_summary(session, objective, max_samples)

    def export_records(self, path: str | Path, objective: str | None = None) -> int:
        """Write the records to `path`, in the format that its extension names, and return their count.

        A `path` that ends in a slash, or is an existing directory, gets one Markdown file for each page.
        """
        from trailhound.exports import export_records, is_directory_path

        if is_directory_path(path):
            return self._export_directory(Path(path), objective)
        spec = self.load_spec()
        all_fields = {declared.name: declared.field_names for declared in spec.objectives}
        if not all_fields:
            all_fields = {PAGES_OBJECTIVE: ["title", "text"]}
        selected_fields = {name: fields for name, fields in all_fields.items() if objective in (None, name)}
        return export_records(
            Path(path),
            lambda: self.iter_records(objective),
            selected_fields,
            load_sites=lambda: self.load_site_results(objective) if spec.per_site else [],
        )

    def _export_directory(self, directory: Path, objective: str | None) -> int:
        from trailhound.exports import export_directory

        self.load_objective_names(objective)  # Refuse an unknown objective before the directory is created.
        return export_directory(
            directory,
            self.iter_records(objective),
            crawl_id=self.id,
            gone_urls=self._iter_urls(record_reader.iter_gone_urls),
            # A page without a record of `objective` may have records of the other objectives.
            read_urls=self._iter_urls(record_reader.iter_read_urls) if objective is None else (),
        )

    def _iter_urls(self, select_urls: Callable[[Session], Iterator[str]]) -> Iterator[str]:
        with crawls.open_read_session(self.store, self.id) as session:
            yield from select_urls(session)

    def _make_not_opened_error(self) -> UnknownCrawlError:
        return UnknownCrawlError(f"the crawl {self.id!r} has not begun: no worker has opened it")
