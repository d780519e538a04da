"""The output of the `preview` command."""

import json
import shutil
from collections.abc import Iterator
from typing import Any

import msgspec
from rich.console import RenderableType
from rich.text import Text

from trailhound.cli.output.columns import render_columns
from trailhound.cli.output.console import IndentedText
from trailhound.cli.output.records import render_record
from trailhound.cli.output.sites import render_cell
from trailhound.cli.output.tables import serialize_selectors
from trailhound.cli.output.text import format_line, sanitize_text
from trailhound.pipeline.preview import ObjectivePreview, PagePreview
from trailhound.records.conditions.translation import find_condition
from trailhound.records.types import Record
from trailhound.report.messages import describe_slug, pluralize
from trailhound.report.refusal_messages import describe_refusal, describe_refusal_counts
from trailhound.spec import CrawlSpec, Objective

_MAX_RECORDS = 100
_MAX_CELL_CHARS = 80
_MAX_VALUE_CHARS = 300
_PIPED_TERMINAL_SIZE = (160, 24)


def serialize_preview(preview: PagePreview) -> dict[str, Any]:
    """Return the JSON of `preview --json`."""
    status = preview.fetch_status
    return {
        "url": preview.url,
        "status": status.status,
        "cause": status.cause or None,
        **({"notices": list(status.notices)} if status.notices else {}),
        "objectives": {
            name: {
                "records": msgspec.to_builtins(objective.records),
                "selectors": serialize_selectors(objective.selectors) if objective.selectors else None,
                "refusals": msgspec.to_builtins(objective.refusals),
                "refused": objective.rejected_count,
                "nulled": objective.nulled_count,
            }
            for name, objective in preview.objectives.items()
        },
    }


def render_preview(preview: PagePreview, spec: CrawlSpec) -> Iterator[RenderableType]:
    """Yield the page's URL, and then the records, refusals and selectors of each objective."""
    yield Text(format_line(preview.url), "cyan")
    yield from (Text(describe_slug(notice), "yellow") for notice in preview.fetch_status.notices)
    objectives = {objective.name: objective for objective in spec.objectives}
    for name, result in preview.objectives.items():
        objective = objectives.get(name)
        heading = Text.assemble("\n", (pluralize(len(result.records), "record"), "bold"))
        yield heading.append(f" for: {format_line(objective.goal, 300)}" if objective else "")
        yield from _render_records(result.records[:_MAX_RECORDS], objective)
        if len(result.records) > _MAX_RECORDS:
            yield Text(f"… and {len(result.records) - _MAX_RECORDS:,} more; --json prints them all", "dim")
        if objective and (condition := find_condition(spec, objective)):
            is_met = any(condition.is_satisfied_by(record.data, record.quote) for record in result.records)
            yield Text(f"\nThis page {'meets' if is_met else 'does not meet'} done_when.")
        yield from _render_refusals(result)
        if result.records and objective and not objective.is_text and not result.selectors:
            yield Text(
                "\nNo selectors reproduce these records, so a crawl reads such pages with the model.", "dim"
            )
        if result.selectors:
            yield Text("\nSelectors", "bold")
            yield Text(
                sanitize_text(json.dumps(serialize_selectors(result.selectors), indent=2, ensure_ascii=False))
            )


def _render_records(records: list[Record], objective: Objective | None) -> Iterator[RenderableType]:
    """Yield a table, or a numbered list for passages and for a table that is wider than the terminal."""
    if records and objective and (fields := objective.field_names):
        rows = [
            [render_cell(record.data.get(field), _MAX_CELL_CHARS) for field in fields] for record in records
        ]
        lines = list(render_columns([format_line(field) for field in fields], rows))
        if max(line.cell_len for line in lines) <= shutil.get_terminal_size(_PIPED_TERMINAL_SIZE).columns:
            yield from lines
            return
    for number, record in enumerate(records, start=1):
        is_typed = objective is not None and not objective.is_text
        text = _render_fields(record) if is_typed else render_record(record, is_page=objective is None)
        yield IndentedText(f"{number:>2}. ", text)


def _render_fields(record: Record) -> Text:
    """Return one line for each field of `record`."""
    return Text("\n").join(
        Text.assemble((f"{format_line(name)}: ", "dim"), render_cell(value, _MAX_VALUE_CHARS))
        for name, value in record.data.items()
    )


def _render_refusals(result: ObjectivePreview) -> Iterator[Text]:
    if counts := describe_refusal_counts(
        rejected_count=result.rejected_count, nulled_count=result.nulled_count
    ):
        yield Text.assemble("\n", ("Refused", "bold yellow"), f": {counts}")
    yield from (Text(f"  {format_line(describe_refusal(refusal))}") for refusal in result.refusals)
