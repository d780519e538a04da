"""Renders a crawl's best records for a terminal."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

from rich.console import RenderableType
from rich.text import Text

from trailhound.cli.output.console import IndentedText
from trailhound.cli.output.sites import render_site_table
from trailhound.cli.output.text import format_line
from trailhound.client.store_reader import StoredCrawl
from trailhound.progress import Progress
from trailhound.records.types import Record
from trailhound.report.messages import pluralize
from trailhound.report.refusal_messages import describe_refusal, describe_refusal_counts
from trailhound.spec import CrawlSpec, Objective
from trailhound.spec.crawl import PAGES_OBJECTIVE
from trailhound.store.refusals import RefusalSummary

MAX_PASSAGES = 5
_MAX_RECORDS = 10
_MAX_SITES = 25
_MAX_SCANNED_RECORDS = 20_000
_MAX_VALUE_CHARS = 200
_MAX_GOAL_CHARS = 300
_MAX_REFUSALS = 5
_MAX_URL_CHARS = 10_000
_MAX_PASSAGE_LINES = 8
LOCAL_RANKING_NOTICE = "Ranked by the local model, which cannot tell whether any of them is the answer."


def render_best_records(
    stored_crawl: StoredCrawl, spec: CrawlSpec, progress: Progress
) -> Iterator[RenderableType]:
    """Yield a heading and the first records of each objective, or the first pages if there is none."""
    objectives: list[Objective | None] = [*spec.objectives] or [None]
    for objective in objectives:
        name = objective.name if objective else PAGES_OBJECTIVE
        objective_progress = progress["objectives"].get(name)
        site_count = objective_progress.get("site_count", 1) if objective_progress else 1
        records = _select_records(stored_crawl.iter_records(name), objective, site_count)
        total_count = max(objective_progress["items"] if objective_progress else 0, len(records))
        is_ranked = bool(objective and objective.is_text and not spec.is_generative)
        if is_ranked:
            yield _render_heading("Closest matches", objective)
            yield Text(LOCAL_RANKING_NOTICE if records else "None so far.", "dim")
        else:
            yield _render_heading(pluralize(total_count, "record" if objective else "page"), objective)
        if objective_progress and (condition := objective_progress.get("condition")):
            yield Text(f"Stop condition: a record where {format_line(condition)}.", "dim")
        # The site table shows typed records itself.
        if not (spec.per_site and objective and not objective.is_text):
            yield from render_record_list(records, is_page=objective is None)
            if total_count > len(records) and not is_ranked:
                yield Text(f"\n… and {total_count - len(records):,} more", "dim")
        if spec.per_site:
            yield Text()
            yield from render_site_table(stored_crawl, spec, objective)
        if objective and not objective.is_text:
            yield from _render_refusals(stored_crawl.load_refusals(name, _MAX_REFUSALS))
        if objective_progress and (reason := objective_progress.get("judge_reason")):
            yield Text(f"The model's judgment: {format_line(reason)}")
        yield Text()


def render_record(record: Record, *, is_page: bool) -> Text:
    """Return a page's title, a passage's lines, or a record's fields."""
    if is_page:
        return Text(format_line(record.data.get("title") or "(no title)", _MAX_VALUE_CHARS))
    if not isinstance(record.data, dict):
        lines = [line for line in str(record.data).splitlines() if line.strip()]
        if len(lines) > _MAX_PASSAGE_LINES:
            lines[1:] = [" ".join(lines[1:])]
        return Text("\n".join(map(format_line, lines)))
    return Text("  ").join(
        Text.assemble((f"{format_line(name)}: ", "dim"), format_line(value, _MAX_VALUE_CHARS))
        for name, value in record.data.items()
    )


def _select_records(records: Iterable[Record], objective: Objective | None, site_count: int) -> list[Record]:
    """Return the records to print. Under `per_site`, the limit is divided among `site_count` sites."""
    limit = _MAX_RECORDS if objective and not objective.is_text else MAX_PASSAGES
    if site_count <= 1:
        return list(islice(records, limit))
    limit_per_site = math.ceil(limit / site_count)
    records_by_site = defaultdict[str, list[Record]](list)
    for record in islice(records, _MAX_SCANNED_RECORDS):
        if len(records_by_site[record.site]) < limit_per_site:
            records_by_site[record.site].append(record)
    return [
        record for site_records in islice(records_by_site.values(), _MAX_SITES) for record in site_records
    ]


def _render_refusals(summary: RefusalSummary) -> Iterator[Text]:
    """Yield the numbers of refused records and values, and the samples with their URLs."""
    if counts := describe_refusal_counts(
        rejected_count=summary.rejected_count, nulled_count=summary.nulled_count
    ):
        yield Text.assemble("\n", ("Refused", "bold yellow"), f": {counts}. `explain` lists those of a page.")
    for url, refusal in summary.samples:
        yield Text(f"  {format_line(describe_refusal(refusal))}")
        yield Text.assemble("    ", (format_line(url, _MAX_URL_CHARS), "cyan"))


def _render_heading(title: str, objective: Objective | None) -> Text:
    heading = Text(title, "bold")
    return heading.append(f" for: {format_line(objective.goal, _MAX_GOAL_CHARS)}") if objective else heading


def render_record_list(
    records: list[Record], *, is_page: bool, shows_quotes: bool = False
) -> Iterator[RenderableType]:
    """Yield numbered records. Consecutive records of a page share one URL line; each passage has its own."""

    def get_group_key(numbered_record: tuple[int, Record]) -> tuple[str, int]:
        number, record = numbered_record
        return record.url, 0 if isinstance(record.data, dict) else number

    for (url, _), group in groupby(enumerate(records, start=1), get_group_key):
        yield Text()
        for number, record in group:
            yield IndentedText(f"{number:>2}. ", render_record(record, is_page=is_page))
            if shows_quotes:
                yield IndentedText("    ", Text(f"“{format_line(record.quote, _MAX_VALUE_CHARS)}”", "dim"))
        yield Text.assemble("    ", (format_line(url, _MAX_URL_CHARS), "cyan"))
