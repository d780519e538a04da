"""Loads the data of the HTML report. Every list is bounded, regardless of the size of the crawl."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, islice, zip_longest
from typing import Any

from msgspec import Struct

from trailhound.client.store_reader import StoredCrawl
from trailhound.exports.table import to_text
from trailhound.progress import ObjectiveProgress, Progress
from trailhound.records.types import Change, Record, SiteResult, SourceQuote
from trailhound.report.link_paths import PathBranch, build_path_trees, load_link_path
from trailhound.report.messages import describe_slug, truncate_text
from trailhound.report.plot import StepPlot, build_plot
from trailhound.report.text_fragments import build_quote_link
from trailhound.spec import CrawlSpec
from trailhound.store import crawls, record_reader, statistics
from trailhound.store.refusals import RefusalSummary, load_refusal_summary
from trailhound.store.session import Session
from trailhound.store.site_results import load_site_results
from trailhound.store.statistics import PageContribution, UrlSample
from trailhound.store.url_history import UrlHistoryReader

MAX_RECORDS = 2000
MAX_RECORD_CHARACTERS = 4_000_000
MAX_CHANGES = 500
MAX_PATHS = 12
MAX_FIELDS = 30
MAX_VALUE_LENGTH = 1200
MAX_FAILURE_EXAMPLES = 5
MAX_REFUSAL_SAMPLES = 50
MAX_SITES = 2000


class ReportRecord(Struct, rename={"quote_link": "link"}):
    """A record, truncated for display. Its encoded size counts against MAX_RECORD_CHARACTERS."""

    fields: dict[str, str | None]
    """Empty for a passage."""
    quote: str
    site: str
    url: str
    quote_link: str
    score: float | None
    filled_from: list[SourceQuote]


class ObjectiveSection(Struct):
    """The results of one objective."""

    name: str
    goal: str | None
    """None for a crawl with no objectives."""
    progress: ObjectiveProgress | None
    record_count: int
    """The total in the store, of which `records` has the first."""
    columns: list[str]
    records: list[ReportRecord]
    plot: StepPlot | None
    sites: list[SiteResult]
    """The first MAX_SITES under `per_site`, else none."""
    site_count: int
    shows_sites: bool
    """Whether each record is labelled with its site."""
    refusals: RefusalSummary


class FailureGroup(Struct):
    """The pages that failed with one cause, or the links that one rule rejected."""

    slug: str
    count: int
    message: str
    examples: list[UrlSample]


class ReportData(Struct):
    """The context of the report template."""

    crawl_id: str
    spec: CrawlSpec
    progress: Progress
    sections: list[ObjectiveSection]
    path_trees: list[PathBranch]
    path_count: int
    shows_hosts: bool
    """Whether each path step is labelled with its host."""
    page_failures: list[FailureGroup]
    link_rejections: list[FailureGroup]
    change_count: int
    changes: list[Change]


def load_report_data(stored: StoredCrawl) -> ReportData:
    spec, progress = stored.load_spec(), stored.load_progress()
    with crawls.open_read_session(stored.store, stored.id) as session:
        sections = _load_sections(session, spec, progress)
        examples = statistics.load_url_samples(session, MAX_FAILURE_EXAMPLES)
        tracer, urls = UrlHistoryReader(session), _select_path_urls(sections)
        record_counts = {
            url: sum(summary.record_count for summary in tracer.load_record_summaries(url)) for url in urls
        }
        paths = [load_link_path(tracer, url) for url in urls]
        change_count, changes = statistics.load_latest_changes(session, MAX_CHANGES)
    hosts = {step.host for path in paths for step in path}
    return ReportData(
        crawl_id=stored.id,
        spec=spec,
        progress=progress,
        sections=sections,
        path_trees=build_path_trees(paths, record_counts),
        path_count=len(paths),
        shows_hosts=spec.per_site or len(hosts) > 1,
        page_failures=_build_failure_groups(progress.get("causes", {}), examples),
        link_rejections=_build_failure_groups(progress.get("refused_links", {}), examples),
        change_count=change_count,
        changes=changes,
    )


def format_value(value: Any) -> str | None:
    """Return `value` as text of at most MAX_VALUE_LENGTH characters. None is returned unchanged."""
    return None if value is None else truncate_text(to_text(value), MAX_VALUE_LENGTH)


def _load_sections(session: Session, spec: CrawlSpec, progress: Progress) -> list[ObjectiveSection]:
    record_counts = statistics.count_records(session)
    goals = {objective.name: objective.goal for objective in spec.objectives}
    stats_by_objective: dict[str, list[PageContribution]] = defaultdict(list)
    for stats in statistics.iter_page_contributions(session):
        stats_by_objective[stats.objective].append(stats)
    sections = []
    for name in spec.objective_names:
        sites = load_site_results(session, name, progress) if spec.per_site else []
        records = _select_records(record_reader.iter_records(session, name), sites, len(spec.objective_names))
        columns = list(dict.fromkeys(column for record in records for column in record.fields))
        sections.append(
            ObjectiveSection(
                name=name,
                goal=goals.get(name),
                progress=progress["objectives"].get(name),
                record_count=record_counts.get(name, 0),
                columns=columns[:MAX_FIELDS],
                records=records,
                plot=build_plot(stats_by_objective[name], progress["pages"]["fetched"]),
                sites=sites[:MAX_SITES],
                site_count=len(sites),
                shows_sites=spec.per_site or len({record.site for record in records}) > 1,
                refusals=load_refusal_summary(session, name, MAX_REFUSAL_SAMPLES),
            )
        )
    return sections


def _select_records(
    records: Iterable[Record], sites: list[SiteResult], objective_count: int
) -> list[ReportRecord]:
    """Return the records to show. With `sites`, they are grouped by site, in equal shares."""
    if not sites:
        return list(_limit_records(records, objective_count))
    limit = MAX_RECORDS // objective_count
    # The largest share with which the total fits, so that small sites leave the rest of theirs to others.
    share = bisect_right(
        range(1, limit + 1), limit, key=lambda size: sum(min(site.record_count, size) for site in sites)
    )
    counters: dict[str, Iterator[int]] = defaultdict(count)
    shared_records = (record for record in records if next(counters[record.site]) < max(share, 1))
    site_indexes = {site.site: index for index, site in enumerate(sites)}
    return sorted(
        _limit_records(shared_records, objective_count),
        key=lambda record: site_indexes.get(record.site, len(sites)),
    )


def _limit_records(records: Iterable[Record], objective_count: int) -> Iterator[ReportRecord]:
    """Yield the first `records`, up to one objective's share of MAX_RECORDS and MAX_RECORD_CHARACTERS."""
    remaining_characters = MAX_RECORD_CHARACTERS // objective_count
    for record in map(_to_report_record, islice(records, MAX_RECORDS // objective_count)):
        yield record
        remaining_characters -= len(to_text(record))
        if remaining_characters < 0:
            return


def _to_report_record(record: Record) -> ReportRecord:
    if isinstance(record.data, dict):
        fields = {name: format_value(value) for name, value in islice(record.data.items(), MAX_FIELDS)}
        quote = record.quote
    else:
        fields, quote = {}, record.data
    return ReportRecord(
        fields=fields,
        quote=format_value(quote) or "",
        site=record.site,
        url=record.url,
        quote_link=build_quote_link(record.url, record.quote, record.data),
        score=record.score,
        filled_from=record.filled_from,
    )


def _select_path_urls(sections: list[ObjectiveSection]) -> list[str]:
    """Return up to MAX_PATHS source URLs of the first records, round-robin across objectives."""
    urls_by_section = (dict.fromkeys(record.url for record in section.records) for section in sections)
    return list(dict.fromkeys(url for urls in zip_longest(*urls_by_section) for url in urls if url))[
        :MAX_PATHS
    ]


def _build_failure_groups(
    counts: Mapping[str, int], examples: Mapping[str, list[UrlSample]]
) -> list[FailureGroup]:
    """Return one group for each slug in `counts`, most frequent first."""
    return [
        FailureGroup(
            slug=slug, count=slug_count, message=describe_slug(slug), examples=examples.get(slug, [])
        )
        for slug, slug_count in Counter(counts).most_common()
    ]
