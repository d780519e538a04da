"""Formats a crawl's progress for Temporal's web UI, and the error of a crawl that fetched nothing."""

import re
from collections import Counter
from collections.abc import Iterator

from trailhound.engine.stats import CrawlStats
from trailhound.progress import ObjectiveProgress, Progress

_MAX_LISTED_CAUSES = 8
_MAX_CODE_SPAN_CHARS = 300


def describe_progress(progress: Progress) -> str:
    """Return Markdown for the workflow's current details."""
    pages = ", ".join(f"{count:,} {name}" for name, count in progress["pages"].items())
    ended_by = f" ({_format_code_span(progress['ended_by'])})" if progress["ended_by"] else ""
    objectives = "\n".join(
        _describe_objective(name, objective) for name, objective in progress["objectives"].items()
    )
    headline = f"**{progress['state'].capitalize()}**{ended_by}. Pages: {pages}."
    return "\n\n".join(filter(None, [headline, objectives, *_iter_optional_paragraphs(progress)]))


def describe_empty_crawl(stats: CrawlStats) -> str:
    """Return the error message for a crawl that ended without fetching a page."""
    rule_reasons = (f"refused by the rule {rule}; see the spec's frontier" for rule in stats.refused)
    reason = stats.first_failure or ", ".join(rule_reasons)
    return f"no seed could be fetched: {reason}" if reason else "no seed could be fetched"


def _describe_objective(name: str, objective: ObjectiveProgress) -> str:
    status = _format_code_span(objective["stop_reason"]) if objective["stop_reason"] else "not finished"
    judgment = f": {_format_code_span(objective['judge_reason'])}" if "judge_reason" in objective else ""
    records = f"{objective['items']:,} record{'' if objective['items'] == 1 else 's'}"
    return f"- {_format_code_span(name)}: {records}, {status}{judgment}"


def _iter_optional_paragraphs(progress: Progress) -> Iterator[str]:
    if progress["state"] == "running" and "reading" in progress:
        yield f"Reading {_format_code_span(progress['reading'])}"
    if (model := progress["model"])["calls"]:
        yield f"Model: {model['calls']:,} calls, {model['tokens']:,} tokens, ${model['usd']:.4f}"
    if causes := progress.get("causes"):
        yield f"Pages not read: {_format_top_counts(causes)}"
    if refused_links := progress.get("refused_links"):
        yield f"Links refused: {_format_top_counts(refused_links)}"
    if "model_error" in progress:
        yield f"Last model error: {_format_code_span(progress['model_error'])}"
    if "error" in progress:
        yield f"Error: {_format_code_span(progress['error'])}"


def _format_top_counts(counts_by_slug: dict[str, int]) -> str:
    top_counts = Counter(counts_by_slug).most_common(_MAX_LISTED_CAUSES)
    return ", ".join(f"{count:,} {_format_code_span(slug)}" for slug, count in top_counts)


def _format_code_span(text: str) -> str:
    """Return untrusted `text` as a code span. Backslash escapes do not stop the UI from linking a URL."""
    return "` " + re.sub(r"[`\s]+", " ", text[:_MAX_CODE_SPAN_CHARS]) + " `"
