"""Writes the report: one self-contained HTML file that can run only its own script."""

import base64
import hashlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from trailhound.client.store_reader import StoredCrawl
from trailhound.errors import InputError
from trailhound.exports.atomic_write import check_writable, write_atomically
from trailhound.records.types import Change
from trailhound.report import messages
from trailhound.report.progress_messages import describe_notices, describe_pending_work
from trailhound.report.refusal_messages import describe_refusal_counts
from trailhound.report.report_data import MAX_FIELDS, ReportData, format_value, load_report_data
from trailhound.report.text_fragments import build_quote_link

_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")


def write_report(stored: StoredCrawl, path: Path) -> None:
    """Write the report of the crawl `stored` to `path` atomically. `path` must end in .html or .htm."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot write {path}: a report's name must end in .html")
    check_writable(path)
    html = _render_report(load_report_data(stored))
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(html, encoding="utf-8", newline="\n")


def _render_report(report_data: ReportData) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATE_DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        pluralize=messages.pluralize,
        field_differences=_get_field_differences,
        quote_link=build_quote_link,
        number="{:,}".format,
        sha256=_compute_csp_hash,
        truncate_text=messages.truncate_text,
        format_value=format_value,
    )
    return environment.get_template("report.html").render(
        report=report_data,
        state_message=" ".join(
            [
                messages.describe_crawl_state(report_data.progress),
                *describe_pending_work(report_data.progress),
                *describe_notices(report_data.progress),
            ]
        ),
        describe_refusal_counts=describe_refusal_counts,
        stop_reasons=messages.STOP_REASON_LABELS,
        style=(_TEMPLATE_DIRECTORY / "report.css").read_text("utf-8"),
        script=(_TEMPLATE_DIRECTORY / "report.js").read_text("utf-8"),
        written_at=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
    )


def _compute_csp_hash(source: str) -> str:
    """Return the base64 SHA-256 hash of `source`, for the content security policy."""
    return base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _get_field_differences(change: Change) -> list[tuple[str, Any, Any]]:
    """Return the name, old value and new value of each changed field that is not part of the key."""
    old, new = (data if isinstance(data, dict) else {"": data} for data in (change.old, change.new))
    names = [name for name in {**old, **new} if old.get(name) != new.get(name) and name not in change.key]
    return [(name, old.get(name), new.get(name)) for name in names[:MAX_FIELDS]]
