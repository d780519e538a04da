"""Renders the table of a `per_site` crawl: each site's first records, or the reason why it has none."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from rich.text import Text

from trailhound.cli.output.columns import render_columns
from trailhound.cli.output.text import format_line
from trailhound.client.store_reader import StoredCrawl
from trailhound.records.conditions.clauses import RecordCondition
from trailhound.records.conditions.translation import find_condition
from trailhound.records.types import Record, SiteResult
from trailhound.report.messages import pluralize
from trailhound.spec import CrawlSpec, Objective
from trailhound.spec.crawl import PAGES_OBJECTIVE

_MAX_SITES = 200
_RECORD_ROW_BUDGET = 30
_MAX_SCANNED_RECORDS = 20_000
_MAX_FIELDS = 5
_FIELD_CHARS_BUDGET = 80
_MAX_REASON_CHARS = 400


def render_site_table(
    stored_crawl: StoredCrawl, spec: CrawlSpec, objective: Objective | None
) -> Iterator[Text]:
    """Yield a line for each site, and one for each further record of `objective` that fits."""
    name = objective.name if objective else PAGES_OBJECTIVE
    all_results = stored_crawl.load_site_results(name)
    # If not all sites fit, those without records are kept: the export has the others.
    kept_sites = {
        result.site
        for result in sorted(all_results, key=lambda result: bool(result.record_count))[:_MAX_SITES]
    }
    results = [result for result in all_results if result.site in kept_sites]
    all_fields = objective.field_names if objective else []
    fields = all_fields[:_MAX_FIELDS]
    condition = find_condition(spec, objective) if objective else None
    records_by_site = (
        _select_records(stored_crawl.iter_records(name), len(results), condition) if fields else {}
    )
    has_done_when = bool(objective and (objective.done_when or objective.done_when_record) and fields)
    rows = [
        row
        for result in results
        for row in _build_rows(
            result, records_by_site.get(result.site, []), fields, has_done_when=has_done_when
        )
    ]
    header = ["site", "records", *(format_line(field, 40) for field in fields), "source" if fields else ""]
    yield from render_columns(header, rows)
    if len(all_fields) > len(fields):
        yield Text(f"… and {pluralize(len(all_fields) - len(fields), 'more field')}", "dim")
    if omitted_count := len(all_results) - len(results):
        yield Text(f"… and {pluralize(omitted_count, 'more site')}; an .xlsx export lists them all", "dim")


def _select_records(
    records: Iterable[Record], site_count: int, condition: RecordCondition | None
) -> dict[str, list[Record]]:
    """Return each site's first records. A later one that satisfies `condition` replaces the last."""
    limit = math.ceil(_RECORD_ROW_BUDGET / max(site_count, 3))
    records_by_site = defaultdict[str, list[Record]](list)
    for record in islice(records, _MAX_SCANNED_RECORDS):
        if len(site_records := records_by_site[record.site]) < limit:
            site_records.append(record)
        elif condition and condition.is_satisfied_by(record.data, record.quote):
            site_records[-1] = record
    return records_by_site


def _build_rows(
    result: SiteResult, records: list[Record], fields: list[str], *, has_done_when: bool
) -> Iterator[list[Text]]:
    site = Text(format_line(result.site), "bold")
    if result.reason:
        yield [site, Text(format_line(result.reason, _MAX_REASON_CHARS), "yellow")]
        return
    count = Text(f"{result.record_count:,}")
    if result.stop_reason:
        count.append(f", {result.stop_reason}", "yellow" if result.stop_reason == "stalled" else "green")
    if has_done_when and result.stop_reason in (None, "stalled"):
        count.append(", not met", "yellow")
    if not records:
        yield [site, count, Text()]
    for index, record in enumerate(records):
        values = [render_cell(record.data.get(field), _FIELD_CHARS_BUDGET // len(fields)) for field in fields]
        is_new_url = index == 0 or record.url != records[index - 1].url
        source = Text(format_line(record.url) if is_new_url else "", "cyan")
        yield [*([site, count] if index == 0 else [Text(), Text()]), *values, source]


def render_cell(value: object, max_chars: int) -> Text:
    """Return a field's value as one line, or a dim `null`."""
    return Text("null", "dim") if value is None else Text(format_line(value, max_chars))
